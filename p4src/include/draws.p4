// A draw is a hash of a seed and the packet's identity, so runs repeat and a resend draws what the
// original drew. A CRC would not do: it is linear, and draws would be correlated.

#define MIX_STEP(x, y, z, turn) \
    x = x + y; z = z ^ x; z = (z << turn) | (z >> (32 - turn));

// ChaCha's, which needs no multiplier. Three of them mix four words well.
#define QUARTER_ROUND(a, b, c, d) \
    MIX_STEP(a, b, d, 16) MIX_STEP(c, d, b, 12) MIX_STEP(a, b, d, 8) MIX_STEP(c, d, b, 7)
