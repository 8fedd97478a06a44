/* The inner loops of NIST's Monte Carlo tests, which would crawl over the link. */
#ifndef MONTE_CARLO_H
#define MONTE_CARLO_H

#include "cryptotile.h"
#include "requests.h"

int monte_carlo(const struct cryptotile *tile, struct reply *reply,
                const struct frame_monte_carlo *body, struct rest rest);

#endif
