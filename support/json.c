#include "support/json.h"

#include <stdio.h>

enum {
    DEEPEST = 8,
    DEEPEST_ON_OWN_LINE = 2
};

static char closers[DEEPEST];
static int depth;
static bool has_sibling;

static void put_string(const char *text) {
    putchar('"');
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '"' || *c == '\\')
            printf("\\%c", *c);
        else if (*c < ' ')
            printf("\\u%04x", *c);
        else
            putchar(*c);
    }
    putchar('"');
}

static void begin_value(const char *key) {
    if (has_sibling)
        putchar(',');
    if (depth && depth <= DEEPEST_ON_OWN_LINE)
        printf("\n%*s", 2 * depth, "");
    else if (has_sibling)
        putchar(' ');
    if (key) {
        put_string(key);
        printf(": ");
    }
    has_sibling = true;
}

void json_open(const char *key, char bracket) {
    begin_value(key);
    putchar(bracket);
    closers[depth++] = bracket == '{' ? '}' : ']';
    has_sibling = false;
}

void json_close(void) {
    if (depth-- <= DEEPEST_ON_OWN_LINE && has_sibling)
        printf("\n%*s", 2 * depth, "");
    putchar(closers[depth]);
    has_sibling = depth > 0;
    if (!depth)
        putchar('\n');
}

void json_text(const char *key, const char *text) {
    begin_value(key);
    if (text)
        put_string(text);
    else
        printf("null");
}

void json_number(const char *key, double number) {
    begin_value(key);
    bool is_whole = number >= 0 && number < 1e18 && number == (double)(long long)number;
    printf(is_whole ? "%.0f" : "%.6g", number);
}

void json_flag(const char *key, bool flag) {
    begin_value(key);
    printf("%s", flag ? "true" : "false");
}
