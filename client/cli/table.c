#include "client/cli/table.h"

#include <string.h>

/* Row 0 is the heading. */
static Colour format_cell(const SmeltValue *rows, size_t row, const Column *column, char *text)
{
    if (row == 0) {
        snprintf(text, LONGEST_CELL, "%s", column->heading);
        return BOLD;
    }
    Cell cell = {smelt_value_at(rows, row - 1), row > 1 ? smelt_value_at(rows, row - 2) : NULL, column->key,
                 text, PLAIN};
    *text = 0;
    if (column->format)
        column->format(&cell);
    else
        snprintf(text, LONGEST_CELL, "%s", smelt_value_text(smelt_value_get(cell.row, column->key)));
    for (char *c = text; (c = strpbrk(c, "\n\t")); c++)
        *c = ' ';
    return cell.colour;
}

/* Counts UTF-8 characters, not bytes. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xc0) != 0x80;
    return width;
}

void table_print(const SmeltValue *rows, const Column *columns)
{
    char text[LONGEST_CELL];
    int widths[MAX_COLUMNS] = {0};
    for (size_t row = 0; row <= smelt_value_count(rows); row++) {
        for (size_t i = 0; columns[i].heading; i++) {
            format_cell(rows, row, &columns[i], text);
            if (width_of(text) > widths[i])
                widths[i] = width_of(text);
        }
    }
    terminal_clear_progress();
    for (size_t row = 0; row <= smelt_value_count(rows); row++) {
        /* Spaces are owed until text follows them, so that no line ends in any. */
        int owed = 0;
        for (size_t i = 0; columns[i].heading; i++) {
            Colour colour = format_cell(rows, row, &columns[i], text);
            int padding = widths[i] - width_of(text);
            owed += columns[i].right_aligned ? padding : 0;
            if (*text) {
                printf("%*s", owed, "");
                terminal_print(stdout, colour, text);
                owed = 0;
            }
            owed += 2 + (columns[i].right_aligned ? 0 : padding);
        }
        putchar('\n');
    }
}
