/* Max and tmax of the Hilbert envelope by CMSIS-DSP in Q15, for a Cortex-M0+.
 *
 * The code runs from spare flash beside MicroPython, so it has no memory of its own: the caller
 * passes everything in a job. FORWARD and INVERSE, the transform lengths, are set when compiling,
 * so that only their tables are linked. With DECIMATION above 1 it takes lambnode's band method.
 */
#include <string.h>

#include "arm_math.h"

#define PASTE(a, n, b) a##n##b
#define NAMED(a, n, b) PASTE(a, n, b)

typedef struct {
    const uint16_t *samples; /* 12 bits, from the end of the gate */
    int32_t count;
    q15_t *real;         /* FORWARD cells */
    q15_t *spectrum;     /* 2 * FORWARD cells */
    q15_t *analytic;     /* 2 * INVERSE cells; may be `spectrum` if the bins start at 0 */
    const q15_t *weight; /* for each bin, undoes the decimator's droop; Q14 */
    int32_t first_bin, bins;
    /* Results. The envelope is |analytic| * INVERSE * 2**-shift / 8 counts, less the decimator's gain. */
    int32_t shift, top, power;
} job_t;

#if DECIMATION == 1

static void load(const job_t *job) {
    const uint16_t *samples = job->samples;
    int32_t count = job->count, total = 0;
    for (int32_t n = 0; n < count; n++) total += samples[n];
    int32_t mean = 16 * total / count;
    for (int32_t n = 0; n < count; n++) job->real[n] = 16 * samples[n] - mean;
    memset(job->real + count, 0, 2 * (FORWARD - count));
}

#else

/* The triangular filter as two running sums, which is far cheaper than arm_fir_decimate_q15. */
static void load(const job_t *job) {
    const uint16_t *sample = job->samples;
    int32_t *sums = (int32_t *)job->spectrum;
    int32_t blocks = job->count / DECIMATION, rising = 0, total = 0;
    for (int32_t block = 0; block < blocks; block++) {
        int32_t sum = 0, falling = 0;
        for (int n = 0; n < DECIMATION; n++) falling += sum += *sample++;
        sums[block] = rising + falling;
        rising = sum * DECIMATION - falling;
        total += sum;
    }
    int32_t level = total * DECIMATION / blocks, half = (level - total / blocks) / 2;
    sums[0] += half;
    sums[blocks] = rising + level - half;
    for (int32_t n = 0; n <= blocks; n++) job->real[n] = ((sums[n] - level) * 16) >> GAIN_BITS;
    memset(job->real + blocks + 1, 0, 2 * (FORWARD - blocks - 1));
}

#endif

__attribute__((section(".entry"))) void envelope_peak(job_t *job) {
    arm_rfft_instance_q15 forward;
    arm_cfft_instance_q15 inverse;
    NAMED(arm_rfft_init_, FORWARD, _q15)(&forward, 0, 1);
    NAMED(arm_cfft_init_, INVERSE, _q15)(&inverse);

    load(job);
    arm_rfft_q15(&forward, job->real, job->spectrum);
    q15_t *band = job->spectrum + 2 * job->first_bin, *analytic = job->analytic, largest;
    int32_t cells = 2 * job->bins;
#if DECIMATION > 1
    for (int32_t n = 0; n < cells; n++) band[n] = (band[n] * job->weight[n >> 1]) >> 14;
#endif
    /* Without this rescaling, the inverse's halving at every stage leaves nothing. */
    arm_absmax_no_idx_q15(band, cells, &largest);
    job->shift = __builtin_clz(largest | 1) - 17;
    arm_shift_q15(band, job->shift, analytic, cells);
    memset(analytic + cells, 0, 2 * (2 * INVERSE - cells));
    arm_cfft_q15(&inverse, analytic, 1, 1);

    /* arm_cmplx_mag_squared_q15 would round these small values to 0, and take longer. */
    int32_t top = 0, highest = 0;
    for (int32_t n = 0; n < INVERSE; n++) {
        int32_t power = analytic[2 * n] * analytic[2 * n] + analytic[2 * n + 1] * analytic[2 * n + 1];
        if (power > highest) highest = power, top = n;
    }
    job->top = top;
    job->power = highest;
}
