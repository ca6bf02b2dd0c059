/* The textbook envelope: a radix-2 FFT, the negative frequencies cleared, the inverse, the peak.
   Twiddles and the bit reversal come from tables, and only the peak takes a square root. */
#include <math.h>
#include <stdint.h>

#define N 4096

static struct { double re, im; } z[N], twiddle[N / 2];
static int reversed[N];

int prepare(void) {
    for (int k = 0; k < N / 2; k++) {
        twiddle[k].re = cos(2 * M_PI * k / N);
        twiddle[k].im = sin(2 * M_PI * k / N);
    }
    for (int n = 1; n < N; n++)
        reversed[n] = reversed[n / 2] / 2 + n % 2 * (N / 2);
    return sizeof z + sizeof twiddle + sizeof reversed;
}

static void fft(double sign) {
    for (int n = 0; n < N; n++) {
        int m = reversed[n];
        if (m > n) {
            double r = z[n].re, i = z[n].im;
            z[n].re = z[m].re, z[n].im = z[m].im;
            z[m].re = r, z[m].im = i;
        }
    }
    for (int half = 1; half < N; half *= 2) {
        int step = N / (2 * half);
        for (int start = 0; start < N; start += 2 * half)
            for (int k = 0; k < half; k++) {
                int a = start + k, b = a + half;
                double c = twiddle[k * step].re, s = sign * twiddle[k * step].im;
                double r = z[b].re * c - z[b].im * s, i = z[b].re * s + z[b].im * c;
                z[b].re = z[a].re - r, z[b].im = z[a].im - i;
                z[a].re += r, z[a].im += i;
            }
    }
}

/* Returns the peak's sample; *height is its value. Repeats, so that the call costs nothing. */
int peak(const uint16_t *samples, int gate, int repeats, double *height) {
    int place = 0;
    while (repeats--) {
        long total = 0;
        for (int n = gate; n < N; n++)
            total += samples[n];
        double mean = (double)total / (N - gate), top = 0;
        for (int n = 0; n < N; n++)
            z[n].re = n < gate ? 0 : samples[n] - mean, z[n].im = 0;
        fft(-1);
        for (int k = N / 2; k < N; k++)
            z[k].re = z[k].im = 0;
        fft(1);
        for (int n = gate; n < N; n++) {
            double power = z[n].re * z[n].re + z[n].im * z[n].im;
            if (power > top)
                top = power, place = n;
        }
        *height = 2 * sqrt(top) / N;
    }
    return place;
}
