/* One signature serves for every function, as each parameter has a register or a stack word to itself. */
#include "thunks.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "call_paths.h"
#include "support/app.h"

#define WORDS(type) type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k
typedef intptr_t any_function(WORDS(intptr_t));

typedef struct thunk {
    char name[64];
    function real;
    call_rule rule;
    unsigned long polled_at; /* the value of `actions` then */
} thunk;

enum {
    MOST_THUNKS = 512,
    OWN_FRAMES = 3 /* call_fails, pass_on and the thunk */
};

static thunk thunks[MOST_THUNKS];
static _Thread_local unsigned long calls, failing_call, actions;
_Thread_local const char *failed_call;
_Atomic long driver_objects;

__attribute__((noinline)) bool call_fails(const char *name) {
    if (!fault_strikes(++calls, &failing_call, OWN_FRAMES))
        return false;
    failed_call = name;
    return true;
}

void fail_call_after(unsigned long spared) {
    failing_call = calls + spared + 1;
    actions++;
}

const char *stop_failing_calls(void) {
    const char *failed = failed_call;
    failing_call = 0;
    failed_call = NULL;
    return failed;
}

static bool is_repeated_poll(thunk *self) {
    bool is_repeated = self->rule.is_poll && self->polled_at == actions;
    actions += !self->rule.is_poll;
    self->polled_at = actions;
    return is_repeated;
}

static intptr_t refuse(const call_rule *rule, const intptr_t *words) {
    if (rule->result_word && words[rule->result_word])
        *(int32_t *)as_pointer(words[rule->result_word]) = rule->refusal;
    return rule->gives_object ? 0 : rule->refusal;
}

static bool has_worked(const call_rule *rule, const intptr_t *words, intptr_t result) {
    if (rule->objects < 0)
        return !rule->handle_word || words[rule->handle_word];
    return rule->has_no_result || (rule->gives_object ? result != 0 : (int32_t)result == 0);
}

__attribute__((noinline)) static intptr_t pass_on(thunk *self, const void *caller, const intptr_t *w) {
    const call_rule *rule = &self->rule;
    bool fails = failing_call && rule->refusal && is_the_librarys(caller) && !is_repeated_poll(self) &&
                 call_fails(self->name);
    if (fails && !rule->fails_late)
        return refuse(rule, w);
    intptr_t result =
        ((any_function *)self->real)(w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11]);
    if (has_worked(rule, w, result))
        driver_objects += rule->objects + (w[rule->event_word] != 0);
    return fails ? refuse(rule, w) : result;
}

/* clang-format off */
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n) \
    TIMES_8(X, n##0) TIMES_8(X, n##1) TIMES_8(X, n##2) TIMES_8(X, n##3) \
    TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define EACH_OCTAL(X) \
    TIMES_64(X, 00) TIMES_64(X, 01) TIMES_64(X, 02) TIMES_64(X, 03) \
    TIMES_64(X, 04) TIMES_64(X, 05) TIMES_64(X, 06) TIMES_64(X, 07)
#define DEFINE(n) \
    __attribute__((no_sanitize("address", "thread", "undefined"))) static intptr_t enter_##n(WORDS(intptr_t)) { \
        return pass_on(&thunks[n], __builtin_return_address(0), (intptr_t[]){0, a, b, c, d, e, f, g, h, i, j, k}); \
    }
#define ENTRY(n) enter_##n,
EACH_OCTAL(DEFINE)
static any_function *const entries[MOST_THUNKS] = {EACH_OCTAL(ENTRY)};
/* clang-format on */

function thunk_for(const char *name, function real, call_rule rule) {
    static atomic_flag is_busy = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_busy))
        continue;
    size_t at = 0;
    while (thunks[at].real && (function)entries[at] != real &&
           (thunks[at].real != real || strcmp(thunks[at].name, name) != 0))
        if (++at == MOST_THUNKS)
            die("there is no thunk left for %s", name);
    if (!thunks[at].real) {
        thunks[at] = (thunk){.real = real, rule};
        snprintf(thunks[at].name, sizeof thunks[at].name, "%s", name);
    }
    atomic_flag_clear(&is_busy);
    return (function)entries[at];
}
