/** A repeatable stream of unsigned 32-bit numbers (xorshift). */
export function randomWords(seed) {
  const state = Int32Array.of(Math.imul(seed + 1, 0x9e3779b1) | 1);
  return () => {
    let word = state[0];
    word ^= word << 13;
    word ^= word >>> 17;
    return (state[0] = word ^ (word << 5)) >>> 0;
  };
}
