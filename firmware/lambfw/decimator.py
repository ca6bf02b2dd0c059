"""The only pass over every sample: a triangular (second-order CIC) low-pass, decimated."""

import micropython

from .pointers import ptr16, ptr32


@micropython.viper
def decimate(sample: ptr16, block_sum: int, out: ptr32, start: int, blocks: int, size: int) -> int:
    """Write blocks + 1 sums of gain size**2, and return the level that the mean gives them.

    Sum j is centred on sample start + j * size. With size at most 125 the sums stay under 2**30,
    and 32,768 samples total under 2**31. `block_sum` is a parameter only to get a register.
    """
    sample = ptr16(int(sample) + 2 * start)
    cell = out
    total = 0
    rising = 0
    left = blocks
    while left:
        block_sum = 0
        falling = 0
        sixteens = size >> 4
        while sixteens:
            block_sum += sample[0]
            falling += block_sum
            block_sum += sample[1]
            falling += block_sum
            block_sum += sample[2]
            falling += block_sum
            block_sum += sample[3]
            falling += block_sum
            block_sum += sample[4]
            falling += block_sum
            block_sum += sample[5]
            falling += block_sum
            block_sum += sample[6]
            falling += block_sum
            block_sum += sample[7]
            falling += block_sum
            block_sum += sample[8]
            falling += block_sum
            block_sum += sample[9]
            falling += block_sum
            block_sum += sample[10]
            falling += block_sum
            block_sum += sample[11]
            falling += block_sum
            block_sum += sample[12]
            falling += block_sum
            block_sum += sample[13]
            falling += block_sum
            block_sum += sample[14]
            falling += block_sum
            block_sum += sample[15]
            falling += block_sum
            sample = ptr16(int(sample) + 32)
            sixteens -= 1
        fours = size & 12
        while fours:
            block_sum += sample[0]
            falling += block_sum
            block_sum += sample[1]
            falling += block_sum
            block_sum += sample[2]
            falling += block_sum
            block_sum += sample[3]
            falling += block_sum
            sample = ptr16(int(sample) + 8)
            fours -= 4
        if size & 2:
            block_sum += sample[0]
            falling += block_sum
            block_sum += sample[1]
            falling += block_sum
            sample = ptr16(int(sample) + 4)
        if size & 1:
            block_sum += sample[0]
            falling += block_sum
            sample = ptr16(int(sample) + 2)
        cell[0] = rising + falling
        cell = ptr32(int(cell) + 4)
        rising = block_sum * size - falling
        total += block_sum
        left -= 1
    # The two end sums cover half a triangle each. Fill the other half with the mean.
    mean_block = total // blocks
    fraction = (total - mean_block * blocks) * size // blocks
    level = mean_block * size + fraction
    missing = (level - mean_block) >> 1
    out[0] = out[0] + missing
    cell[0] = rising + level - missing
    return level
