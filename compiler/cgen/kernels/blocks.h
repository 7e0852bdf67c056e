/* The sizes that the kernels for products share with the pass that packs their weights. */
#pragma once

/* PANEL: the columns that are packed side by side, and the block of the left matrix that stays in the cache.
 */
#define PANEL 16
#define BLOCK_ROWS 96
#define BLOCK_DEPTH 320
