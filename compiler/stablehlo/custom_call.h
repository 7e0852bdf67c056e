/* What a composite has no place for travels under these names in its attributes. */
#pragma once

#define COMPOSITE_CONFIG "smelt.config"
#define COMPOSITE_COMPUTATIONS "smelt.computations"
/* A composite's name must have a dot. One that has none gets this prefix. */
#define COMPOSITE_PREFIX "smelt."
