// The state of the emulated device, and what the parts of the core ask of each other.
#pragma once

#include <emulator/core.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

// Opens each function that kernels call, so that a fault can name the source line.
#define NOTE_CALL_SITE() (current->site = site_of(__builtin_return_address(0)))

namespace ww_emulator {

constexpr int MOST_BLOCKS = 16;  // resident at once
constexpr int MOST_THREADS = 8192;
constexpr u64 STACK_BYTES = 256 << 10;
constexpr u64 SHARED_WINDOW = 2 << 20;  // a block's shared memory lies in the middle of one
constexpr u32 SHARED_START = 1024;      // the first shared address; the system reserves those below

struct Dim3 {
  u32 x, y, z;
};
struct Block;
struct Cluster;
struct Fiber;
struct Warp;

// ---- Ordering. An agent is a warp, a warpgroup's tensor cores or a block's TMA unit. ----

// For each agent of a cluster, the latest of its times that is known to have passed.
struct Clock {
  std::vector<u32> times;

  void join(const Clock& other) {
    for (size_t i = 0; i < times.size(); ++i) times[i] = std::max(times[i], other.times[i]);
  }
};

struct Access {
  u32 time;
  u32 site;
  u16 agent;
  u8 lane;
  u8 bytes;  // a mask of the word's bytes; 0 if there was no such access
};

// What last happened to a word of shared memory, or to all four words of a chunk alike.
struct History {
  Access write;
  Access reads[2];  // by different agents
  Access reading;   // the latest unfinished asynchronous read; its `time` counts them all
};

// A chunk of 16 bytes has one history until something touches only a part of it. From then on each word has its own.
struct Histories {
  std::vector<History> of_chunk, of_word;
  std::vector<u8> is_split;
};

// ---- Asynchronous work. ----

// Work that a thread starts, closes into groups and later waits for.
template <typename Work>
struct Groups {
  std::vector<Work> started;
  std::vector<size_t> ends;

  void commit() { ends.push_back(started.size()); }

  template <typename Finish>
  void wait(size_t pending, Finish finish) {
    if (ends.size() <= pending) return;
    ends.erase(ends.begin(), ends.end() - pending - 1);
    const size_t count = ends.front();
    for (size_t i = 0; i < count; ++i) finish(started[i]);
    started.erase(started.begin(), started.begin() + count);
    ends.erase(ends.begin());
    for (size_t& end : ends) end -= count;
  }

  void clear() { started.clear(), ends.clear(); }
};

// The layout that tensor_map.py packs.
struct TensorMap {
  u64 signature;
  u8* base;
  u64 shape[5];
  u64 strides[5];
  u16 box[5];
  u8 axes, element_bytes, swizzle, rounds_to_tf32;
  struct {
    signed char step, lower, upper;
  } walk[2];  // in im2col mode, where steps are not 0: along the width, then the height
};

struct Mbarrier {
  u32 offset;
  int arrivals, missing_arrivals, missing_bytes = 0;
  u32 phase = 0;
  Clock arrived, ended;
  std::vector<struct Thread*> waiters;
};

struct BoxCopy {
  TensorMap map;
  int coordinates[6];
  u32 offset, size, site;
  Mbarrier* barrier;  // for loads
};

struct SmallCopy {
  const void* source;
  u32 offset, size, source_size, site;
};

struct Product {
  Format format, b_format;
  int n;
  u64 a, b;
  bool a_mn_major, b_mn_major, accumulate;
  u32 site;
  int threads;
  float* sums[128];
  std::vector<u32> a_pairs;  // four for each thread, if A comes from registers
};

// Registers that a thread has handed to wgmma.
struct Accumulator {
  const float *begin, *end;
  u64 last_product;
};

// ---- The hierarchy. ----

struct Thread {
  Warp* warp;
  Block* block;
  Fiber* fiber;
  Dim3 index;
  u32 lane;
  u32 site;  // of its latest call into the core
  const char* waits_at;
  const Mbarrier* awaited;
  void* operands;  // of the instruction at which it meets other lanes
  bool may_touch_global, needs_wgmma_fence;
  u64 products;
  std::vector<Accumulator> accumulators;
  Groups<u64> wgmma_groups;
  Groups<BoxCopy> stores;
  Groups<SmallCopy> copies;
};

// Runs once all lanes have met, and wakes them, at once or later.
using MeetingAction = void (*)(Warp& warp, u32 lanes);

struct Meeting {
  u32 mask, arrived;
  MeetingAction action;
};

struct Warp {
  Block* block;
  Thread* threads;
  u32 index, agent;
  u32 alive, ready, paused;  // masks of lanes
  long long priority;
  bool listed, descending;
  int registers;
  std::vector<Meeting> meetings;
  Clock clock;

  u32& time() { return clock.times[agent]; }

  // Makes all that the warp has done or seen known to those who later join `other`.
  void release(Clock& other) {
    other.join(clock);
    ++time();
  }
};

struct Warpgroup {
  std::deque<Product> products;
  u64 finished;
  u32 time;
  int waiting_warps;
};

struct Barrier {
  int arrived_warps, expected_warps, votes, result;
  std::vector<Warp*> waiters;
  Clock clock;
};

struct Block {
  Cluster* cluster;
  Dim3 index;
  u32 rank, first_agent, tma_agent, tma_time;
  int running_warps, spare_registers;
  u8* shared;
  Histories histories;
  std::vector<Access> visits;  // the latest by each agent of another block
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  std::vector<Warpgroup> warpgroups;
  Barrier barriers[16];
  std::deque<Mbarrier> mbarriers;
  std::vector<BoxCopy> loads;  // on their way into this block
  std::vector<Thread*> short_of_registers;
};

struct Cluster {
  Block* blocks;
  int running_blocks, running_warps;
  Barrier barrier;
  Clock atomics;  // joined by every atomic and volatile access
  Clock fenced;   // ordinary writes that a proxy fence has shown to TMA and wgmma
};

struct Launch {
  const Entry* entry;
  const u8 *image, *image_end;  // the compiled instance
  std::vector<void*> parameters;
  Dim3 grid, block;
  u32 cluster_size, resident_blocks;
  u32 static_bytes, dynamic_start, shared_bytes;
  bool overlap, counting;
  u64 seed;
  double seconds;
  u32 threads, warps, agents_per_block;
};

// The arrays of a call. `rights` holds one byte of READ and WRITE for each byte of `bytes`.
struct GlobalMemory {
  static constexpr u8 READ = 1, WRITE = 2;
  u8 *bytes, *rights;
  u64 size;
};

// The built-in variables, which kernels see as constants.
struct Builtins {
  Dim3 thread_index, block_index, block_size, grid_size;
};

inline Launch launch;
inline GlobalMemory global;
inline Block blocks[MOST_BLOCKS];
inline Thread* current;
inline u8 *stacks, *shared_windows;
extern "C" Builtins ww_emulator_builtins;

inline u32 site_of(const void* return_address) { return static_cast<const u8*>(return_address) - launch.image; }
inline u64 distance(const void* from, const void* to) {
  return reinterpret_cast<u64>(to) - reinterpret_cast<u64>(from);
}
inline Clock new_clock() { return {std::vector<u32>(launch.agents_per_block * launch.cluster_size)}; }

// Where byte `offset` of a tile lies under a swizzle `span` bytes wide: bits 7 and up flip the 16-byte chunk's index.
inline u32 swizzled(u32 offset, u32 span) { return span ? offset ^ (offset >> 3 & (span - 16)) : offset; }

template <typename Visit>
void for_each_lane(u32 lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1) visit(__builtin_ctz(lanes));
}

template <typename Operands>
Operands& operands_of(Warp& warp, int lane) {
  return *static_cast<Operands*>(warp.threads[lane].operands);
}

// counts.cpp. The value that a lane adds to a request is its byte's offset, or else the instruction's cost.
enum class Counted {
  global_load,
  global_store,
  cp_async_read,
  shared_load,
  shared_store,
  cp_async_write,
  ldmatrix,
  stmatrix,
  cp_async_wait,
  barrier,
  shuffle,
  mma,
};
void add_to_request(Counted kind, u64 value, u32 size);
void close_requests(const Warp& warp);
std::string take_counts();

[[gnu::always_inline]] inline void count_if_asked(Counted kind, u64 value = 0, u32 size = 0) {
  if (__builtin_expect(launch.counting, false)) add_to_request(kind, value, size);
}

// fault.cpp
[[gnu::format(printf, 1, 2)]] std::string text(const char* pattern, ...);
std::string place(u32 site);
std::string name_of(const Block& block);
std::string name_of(const Access& access);
void reply(const char* outcome, const std::string& message);
[[noreturn]] void stop(const char* outcome, const std::string& message);
[[noreturn]] void fault(const std::string& message);  // of the current thread
[[noreturn]] void report_deadlock();
void catch_signals();
void start_timer();
void check_progress(u64 finished, u64 total);

// fiber.cpp
void switch_to(Thread* next);

// scheduler.cpp
u64 random_bits();
Thread* next_thread();
void wake(Warp& warp, u32 lanes);
void wait_until_woken(const char* instruction);
void meet(const char* instruction, u32 mask, MeetingAction action, void* operands);
void hold_complete_meetings(Warp& warp);
void let_others_run();

// grid.cpp
void run_grid();
void retire(Thread& thread);

// memory.cpp
void check_global(const void* address, u64 size, bool store, const char* what);
u32 own_shared_offset(const void* address, u32 size, u32 alignment, const char* what);
void check_shared_bounds(long long offset, u64 size, const char* what);
Block& block_of_rank(int rank);

// races.cpp
void forget_accesses(Block& block);
Access access_now();
void note_read(Block& block, u32 offset, u32 size);
void note_write(Block& block, u32 offset, u32 size);
void check_written(Block& block, u32 offset, const char* what);
void begin_async_read(Block& block, u32 offset, u32 size, const char* what);
void end_async_read(Block& block, u32 offset, u32 size, const Access& access);
void begin_async_write(Block& block, u32 offset, u32 size, const char* what);
void end_async_write(Block& block, u32 offset, u32 size, const Access& access);
void note_visit(Block& block);
void check_visits_ended(Block& block);

// barrier.cpp, mbarrier.cpp, tma.cpp, wgmma.cpp and numbers.cpp
void leave_barriers(Warp& warp);
Mbarrier& find_mbarrier(Block& block, const void* own_address);
void deliver_bytes(Block& block, Mbarrier& barrier, u32 bytes);
bool land_awaited_load();
void check_accumulator_access(const void* address, bool store);
int element_bytes(Format format);
void widen_elements(Format format, const void* elements, int count, float* values, int stride);

}  // namespace ww_emulator
