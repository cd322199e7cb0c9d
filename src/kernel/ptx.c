/* The types of a kernel's parameters, which PTX declares and a cubin does not. */
#include "kernel/module.h"

#include <ctype.h>
#include <string.h>

typedef struct reader {
    const char *at, *end;
    const char *token;
    size_t length;
} reader;

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_' || letter == '$' || letter == '%';
}

static bool sees(const reader *self, const char *pair) {
    return self->end - self->at >= 2 && self->at[0] == pair[0] && self->at[1] == pair[1];
}

static void skip_space_and_comments(reader *self) {
    while (self->at < self->end) {
        if (sees(self, "//")) {
            while (self->at < self->end && *self->at != '\n')
                self->at++;
        } else if (sees(self, "/*")) {
            for (self->at += 2; self->at < self->end && !sees(self, "*/");)
                self->at++;
            self->at += sees(self, "*/") ? 2 : 0;
        } else if (isspace((unsigned char)*self->at)) {
            self->at++;
        } else {
            return;
        }
    }
}

/* A word, with the dot before it if it has one, or any other character. False at the end. */
static bool take_token(reader *self) {
    skip_space_and_comments(self);
    if (self->at == self->end)
        return false;
    self->token = self->at++;
    while ((*self->token == '.' || is_in_word(*self->token)) && self->at < self->end && is_in_word(*self->at))
        self->at++;
    self->length = (size_t)(self->at - self->token);
    return true;
}

static bool took(const reader *self, const char *word) {
    return self->length == strlen(word) && memcmp(self->token, word, self->length) == 0;
}

/* Newer compilers declare every scalar as .b32 or .b64, which tells nothing. */
static gbt_parameter_type type_of_token(const reader *self) {
    if (self->length < 3 || *self->token != '.' || !isdigit((unsigned char)self->token[2]))
        return GBT_PARAMETER_UNKNOWN;
    return self->token[1] == 'f'                            ? GBT_PARAMETER_FLOAT
           : self->token[1] == 'u' || self->token[1] == 's' ? GBT_PARAMETER_INTEGER
                                                            : GBT_PARAMETER_UNKNOWN;
}

void gbti_ptx_read_types(gbti_bytes ptx, const char *name, gbt_parameter_type *types, uint32_t count) {
    if (!ptx.size)
        return;
    reader self = {.at = ptx.data, .end = (const char *)ptx.data + ptx.size};
    for (bool is_found = false; !is_found;) {
        if (!take_token(&self))
            return;
        is_found = took(&self, ".entry") && take_token(&self) && took(&self, name);
    }
    for (uint32_t index = 0; index < count && take_token(&self) && !took(&self, ")") && !took(&self, "{");) {
        if (took(&self, "[")) /* a struct */
            types[index] = GBT_PARAMETER_UNKNOWN;
        else if (type_of_token(&self) != GBT_PARAMETER_UNKNOWN)
            types[index] = type_of_token(&self);
        index += took(&self, ",");
    }
}
