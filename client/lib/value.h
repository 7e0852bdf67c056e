/* A SmeltValue is a Jansson value by another name. */
#pragma once

#include "client/lib/error.h"
#include "proto/wire.h"

#include <jansson.h>

/* Each returns NULL if memory ran out. Bytes that are not UTF-8 become question marks. */
json_t *value_from_text(const char *text);
/* Has every member, also those that the wire leaves out, except binary ones. */
json_t *value_from_wire(const WireType *type, const void *value);

/* Hands the value to the library's caller; NULL is a failure for want of memory. */
Status value_give(json_t *value, SmeltValue **result);
