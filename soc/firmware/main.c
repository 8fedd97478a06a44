/* Serves the host over the link. */
#include "requests.h"
#include "runtime.h"

static DMA_MEMORY struct request request_frame;
static DMA_MEMORY struct reply reply_frame;

int main(void) {
    struct request *request = uncached(&request_frame);
    struct reply *reply = uncached(&reply_frame);
    requests_begin(reply);
    link_expect(request, sizeof *request);
    for (;;) {
        int answered = requests_serve(reply, request, link_receive());
        link_expect(request, sizeof *request);
        if (answered) link_send(reply, sizeof reply->header + reply->header.produced);
    }
}
