/* The passes that plugins add to the registry. */
#pragma once

#include "compiler/api/plugin_pass.h"

const Pass *plugin_pass(size_t index); /* NULL past the last */
/* A line for each plugin, in the form of the canonical options. */
const char *plugin_options(void);
