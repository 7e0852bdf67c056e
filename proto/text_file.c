#include "proto/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const char spaces[] = " \t\n";

static int read_all(const char *path, HeapBuffer *bytes)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return errno;
    char piece[4096];
    heap_extend(bytes, 0);
    while (bytes->size <= MAX_TEXT_FILE && !bytes->failed && !feof(file) && !ferror(file))
        heap_append(bytes, piece, fread(piece, 1, sizeof piece, file));
    int code = ferror(file) ? errno : bytes->size > MAX_TEXT_FILE ? EFBIG : 0;
    fclose(file);
    return code;
}

Status text_file_read(const char *path, HeapBuffer *text, Error *error)
{
    int code = read_all(path, text);
    if (code) {
        errno = code;
        return error_set(error, STATUS_BAD_OPTION, "cannot read '%s': %m", path);
    }
    if (text->failed || !text->data)
        return error_no_memory(error);
    char *from = (char *)text->data, *to = from;
    if (strlen(from) != text->size)
        return error_set(error, STATUS_BAD_OPTION, "'%s' is binary or UTF-16; save it as UTF-8 text", path);
    for (from += strncmp(from, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; *from; from++) {
        bool is_no_break_space = strncmp(from, "\xc2\xa0", 2) == 0; /* as pasted from a web page */
        from += is_no_break_space || strncmp(from, "\r\n", 2) == 0;
        *to++ = is_no_break_space ? ' ' : *from == '\r' ? '\n' : *from;
    }
    heap_truncate(text, (size_t)(to - (char *)text->data));
    return STATUS_OK;
}

char *text_file_trim(char *text)
{
    text += strspn(text, spaces);
    for (size_t size = strlen(text); size && strchr(spaces, text[size - 1]); size--)
        text[size - 1] = 0;
    return text;
}

char *text_file_next_line(char **rest)
{
    char *line = strsep(rest, "\n");
    if (!line)
        return NULL;
    for (char *at = line; *at; at++) {
        bool starts_word = at == line || strchr(spaces, at[-1]);
        if (*at == '#' && starts_word) {
            *at = 0;
            break;
        }
        char *closing = strchr("\"'", *at) && (starts_word || at[-1] == '=') ? strchr(at + 1, *at) : NULL;
        at = closing ? closing : at;
    }
    return text_file_trim(line);
}
