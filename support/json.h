/* Writes JSON to standard output. `key` is NULL inside an array and at the top. */
#pragma once

#include <stdbool.h>

/* `bracket` is '{' or '['. */
void json_open(const char *key, char bracket);
void json_close(void);
/* A NULL `text` is written as null. */
void json_text(const char *key, const char *text);
void json_number(const char *key, double number);
void json_flag(const char *key, bool flag);
