#include "layer.h"

#include <cstdio>

alignas(LAYER_ALIGNMENT) static unsigned char workspace[LAYER_WORKSPACE_BYTES];

int main()
{
    const float x[LAYER_INPUT0_COUNT] = {1, 2, 3};
    float y[LAYER_OUTPUT0_COUNT];
    layer_init(workspace);
    if (layer_run(workspace, x, y) != 0)
        return 1;
    std::printf("%g %g %g\n", y[0], y[1], y[2]);
    return 0;
}
