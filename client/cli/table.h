/* Prints the rows of a report in aligned columns. */
#pragma once

#include "client/cli/terminal.h"

enum { MAX_COLUMNS = 8, LONGEST_CELL = 4096 };

typedef struct {
    const SmeltValue *row, *previous_row; /* the second is NULL at the top */
    const char *key;
    char *text; /* has room for LONGEST_CELL bytes, and starts empty */
    Colour colour;
} Cell;

typedef struct {
    const char *heading; /* NULL ends the list */
    const char *key;
    void (*format)(Cell *cell); /* NULL shows the key's text */
    bool right_aligned;
} Column;

void table_print(const SmeltValue *rows, const Column *columns);
