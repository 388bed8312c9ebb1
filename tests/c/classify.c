/* Reads clips from standard input, each as an int32 frame count and its floats, and prints for
   each the result, the confidence and the probabilities. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

enum { GUARD = 256, FILL = 0xFF }; /* as floats, the fill is NaN */

int main(void) {
    int32_t n_frames;
    while (fread(&n_frames, sizeof n_frames, 1, stdin) == 1) {
        size_t n_values = (size_t)n_frames * MODEL_N_JOINTS * MODEL_N_DIMS;
        size_t size = model_workspace_size(n_frames);
        float *frames = malloc(n_values * sizeof *frames + 1), shares[MODEL_N_CLASSES] = {0};
        unsigned char *memory = memset(malloc(size + GUARD + 1), FILL, size + GUARD + 1);
        unsigned char *workspace = memory + 1; /* not aligned */
        if (fread(frames, sizeof *frames, n_values, stdin) != n_values) return 1;
        int result = model_predict(frames, n_frames, shares, workspace);
        printf("%d %.9g", result, result < 0 ? 0 : model_confidence(workspace));
        for (int i = 0; i < MODEL_N_CLASSES; i++) printf(" %.9g", shares[i]);
        printf("\n");
        for (int i = 0; i < GUARD; i++)
            if (workspace[size + i] != FILL) return 2;
        if (model_predict(frames, n_frames, NULL, workspace) != result) return 3;
        if (model_predict(NULL, n_frames, shares, workspace) != MODEL_ERROR_ARGUMENT) return 4;
        free(memory);
        free(frames);
    }
    return model_label(-1) || model_label(MODEL_N_CLASSES) || !model_label(0) ? 5 : 0;
}
