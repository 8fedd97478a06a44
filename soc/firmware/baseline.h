#include <stddef.h>
#include "protocol.h"
static inline int baseline_run(uint8_t *o, uint32_t *p, uint32_t *c, const struct frame_software *b, const uint8_t *i, size_t n) { (void)o,(void)p,(void)c,(void)b,(void)i,(void)n; return 1; }
