/* The parts of the MLIR parser. It reads characters, with no tokens in between, as types such as
 * tensor<4x?xf32> do not split into any. After an error the cursor stands at the end, so that every loop
 * stops, and each function gives a harmless value. */
#pragma once

#include "compiler/ir/module.h"

enum { MAX_NESTING = 100 };

typedef struct {
    Context *context;
    const char *file;
    Text text;
    const char *next, *end;
    int depth;
    Map blobs;              /* by a resource's name, its bytes as a Text */
    Map resources;          /* by a resource's name and type, its constant */
    Map locations, aliases; /* by the name after '#' */
    bool in_alias;
} Parser;

/* scan.c. All but scan_error skip the space and comments before what they look at. */
bool scan_error(Parser *p, const char *place, const char *format, ...) PRINTF_LIKE(3, 4);
char scan_peek(Parser *p); /* 0 at the end */
bool scan_accept(Parser *p, const char *punctuation);
bool scan_expect(Parser *p, const char *punctuation);
bool scan_keyword(Parser *p, const char *word);
Text scan_identifier(Parser *p);  /* empty if there is none */
Text scan_string(Parser *p);      /* decoded, and terminated */
const char *scan_name(Parser *p); /* an identifier or a string */
Text scan_hex_string(Parser *p);  /* "0x...", decoded */
int64_t scan_integer(Parser *p);
Text scan_number(Parser *p); /* or true or false; not yet checked */
/* Stores such a number as the tensor's element of that index. */
void read_element(Parser *p, Text number, const Tensor *tensor, int64_t index);
/* Passes over the bracket at the cursor and all up to its partner. */
void scan_balanced(Parser *p);
/* Whether a list with commas has a first item, and a further one. */
bool scan_list_open(Parser *p, const char *open, const char *close);
bool scan_list_next(Parser *p, const char *close);
/* Counts one level of nesting; the caller takes it off p->depth again. */
bool scan_descend(Parser *p);

#define FOR_EACH_ITEM(p, open, close) \
    for (bool more_ = scan_list_open(p, open, close); more_; more_ = scan_list_next(p, close))

/* parse_attribute.c */
const Type *parse_type(Parser *p);
const Attr *parse_attribute(Parser *p);
Attrs parse_dictionary(Parser *p);
/* Reads the section of resources at the text's end, if there is one, and moves p->end before it. */
void parse_resources(Parser *p);

/* parse_location.c */
const char *parse_location(Parser *p); /* the name in a loc(...), if one follows; else "" */
/* Looks ahead, since a location's alias may be defined after its use. */
void find_location_aliases(Parser *p);
void parse_alias(Parser *p); /* #name = ... */
