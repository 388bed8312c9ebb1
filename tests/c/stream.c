/* Reads a recording from standard input, as an int32 frame count and its floats, and prints each
   action: the frame that finished it, its class, start, stop and score. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

enum { GUARD = 256, FILL = 0xFF }; /* as floats, the fill is NaN */

static model_event events[MODEL_MAX_EVENTS];

static void print(int32_t frame, int n_events) {
    if (n_events < 0) exit(3);
    for (model_event *e = events; e < events + n_events; e++)
        printf("%d %d %d %d %.9g\n", frame, (int)e->label, (int)e->start, (int)e->stop, e->score);
}

int main(void) {
    size_t size = model_stream_size();
    unsigned char *stream = (unsigned char *)memset(malloc(size + GUARD + 1), FILL, size + GUARD + 1) + 1;
    float frame[MODEL_N_JOINTS * MODEL_N_DIMS];
    int32_t n_frames, n_under_way = 0;
    if (fread(&n_frames, sizeof n_frames, 1, stdin) != 1 || model_init(stream)) return 1;
    for (int32_t i = 0; i < n_frames; i++) {
        if (fread(frame, sizeof frame, 1, stdin) != 1) return 1;
        print(i, model_push(stream, frame, events));
        n_under_way += model_current(stream, events);
    }
    print(n_frames, model_flush(stream, events));
    for (int i = 0; i < GUARD; i++)
        if (stream[size + i] != FILL) return 2;
    frame[0] = 1e30f;
    return n_under_way > 0 && model_push(stream, frame, events) == MODEL_ERROR_VALUE ? 0 : 4;
}
