// Runs a CXXRTL design and moves data on its streams, so that Python is not needed in each cycle.

#include <cstring>
#include <cxxrtl/cxxrtl.h>

// CXXRTL would queue a write in every cycle, even one that changes no bit.
template <size_t Width>
void write_if_enabled(cxxrtl::memory<Width> &memory, size_t index, const cxxrtl::value<Width> &data,
                      const cxxrtl::value<Width> &mask, int priority) {
    if (__builtin_expect(!mask.is_zero(), 0)) memory.update(index, data, mask, priority);
}

// For resting.py. Returns whether `seen` had to change.
template <size_t Width>
bool renew(cxxrtl::value<Width> &seen, const cxxrtl::value<Width> &now) {
    bool changed = seen != now;
    seen = now;
    return changed;
}

#include "design.cc"

#include <cxxrtl/capi/cxxrtl_capi.cc>
#include <cxxrtl/cxxrtl_vcd.h>
#include <string>
#include <vector>

namespace {

struct Stream {
    cxxrtl_object *valid, *ready, *payload;
    bool is_source;
    size_t size;  // Bytes in a payload.
    std::string queue;
    size_t head = 0;
    std::vector<uint32_t> stalls{0};  // Cycles to wait before each transfer, used in rotation.
    size_t turn = 0;
    uint32_t wait = 0;
    std::string held;  // What a stalled sink was offered, which must not change.
    uint64_t violations = 0;

    bool pending() const { return head < queue.size(); }

    void drive() {
        if (!is_source) {
            *ready->next = wait == 0;
        } else if ((*valid->next = wait == 0 && pending())) {
            std::memcpy(payload->next, &queue[head], size);
        }
    }

    // Returns whether a payload was transferred.
    bool sample() {
        bool offered = *valid->curr;
        if (!is_source && !held.empty()) {
            violations += !offered || std::memcmp(held.data(), payload->curr, size);
            held.clear();
        }
        if (offered && *ready->curr) {
            if (is_source) {
                head += size;
            } else {
                queue.append(reinterpret_cast<char *>(payload->curr), size);
            }
            wait = stalls[++turn % stalls.size()];
            return true;
        }
        if (offered && !is_source) held.assign(reinterpret_cast<char *>(payload->curr), size);
        if (wait && (is_source ? pending() : offered)) wait--;
        return false;
    }
};

struct Simulation {
    cxxrtl_design::p_top *top = new cxxrtl_design::p_top;
    cxxrtl_handle handle = cxxrtl_create(new _cxxrtl_toplevel{std::unique_ptr<module>(top)});
    std::vector<Stream> streams;
    std::unique_ptr<vcd_writer> vcd;
    uint64_t cycle = 0;

    void settle(bool clock) {
        top->p_clk.set(clock);
        top->step();
        if (!vcd) return;
        top->step();
        vcd->sample(2 * cycle + clock);
    }

    bool tick(int watched, bool until_zero) {
        for (auto &stream : streams) stream.drive();
        if (SINGLE_PASS) {
            top->eval();  // Settles the logic, and finds every register's next value.
        } else {
            settle(false);
        }

        bool stop = false;
        for (size_t n = 0; n < streams.size(); n++) {
            if (streams[n].sample() && int(n) == watched) {
                stop = !until_zero || *streams[n].payload->curr == 0;
            }
        }
        if (SINGLE_PASS) {
            top->commit();
        } else {
            settle(true);
        }
        cycle++;
        return stop;
    }
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void sim_wake(Simulation *sim) {
#ifdef RESTING
    std::memset(sim->top->awake, 1, sizeof sim->top->awake);
#endif
}

Simulation *sim_create() {
    auto *sim = new Simulation;
    sim_wake(sim);
    return sim;
}

void sim_destroy(Simulation *sim) {
    cxxrtl_destroy(sim->handle);
    delete sim;
}

void sim_objects(Simulation *sim, void (*found)(void *, const char *, cxxrtl_object *, size_t)) {
    cxxrtl_enum(sim->handle, nullptr, found);
}

int sim_add_stream(Simulation *sim, cxxrtl_object *valid, cxxrtl_object *ready,
                   cxxrtl_object *payload, bool is_source) {
    sim->streams.push_back({valid, ready, payload, is_source, (payload->width + 7) / 8});
    return sim->streams.size() - 1;
}

void sim_restart_stream(Simulation *sim, int n, const uint32_t *stalls, size_t count) {
    Stream &stream = sim->streams[n];
    stream = {stream.valid, stream.ready, stream.payload, stream.is_source, stream.size};
    stream.stalls.assign(stalls, stalls + count);
    stream.wait = stalls[0];
}

void sim_send(Simulation *sim, int n, const char *bytes, size_t size) {
    Stream &stream = sim->streams[n];
    stream.queue.erase(0, stream.head).append(bytes, size);
    stream.head = 0;
}

size_t sim_queued(Simulation *sim, int n) {
    return sim->streams[n].queue.size() - sim->streams[n].head;
}

void sim_receive(Simulation *sim, int n, char *bytes) {
    sim->streams[n].queue.copy(bytes, std::string::npos);
    sim->streams[n].queue.clear();
}

uint64_t sim_violations(Simulation *sim, int n) { return sim->streams[n].violations; }

uint64_t sim_cycle(Simulation *sim) { return sim->cycle; }

// Returns whether the stream `watched` ended the run early.
bool sim_run(Simulation *sim, uint64_t cycles, int watched, bool until_zero) {
    while (cycles--) {
        if (sim->tick(watched, until_zero)) return true;
    }
    return false;
}

const char *sim_waveform(Simulation *sim) {
    if (!sim->vcd) {
        sim->vcd.reset(new vcd_writer);
        sim->vcd->timescale(10, "ns");
        sim->vcd->add_without_memories(sim->handle->objects);
    }
    return sim->vcd->buffer.c_str();
}
}
#pragma GCC visibility pop
