/* Linked into the tests under ThreadSanitizer. */

/* The drivers are not instrumented, so what they do is neither a race nor a reason why there is none. */
const char *__tsan_default_options(void) { /* NOLINT(bugprone-reserved-identifier) */
    return "ignore_noninstrumented_modules=1:second_deadlock_stack=1";
}
