// What the core offers to the twin headers. Each function acts for the CUDA thread that calls it.
#pragma once

namespace ww_emulator {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

constexpr u32 ALL_LANES = 0xFFFFFFFF;

// How a compiled instance presents its kernel.
struct Entry {
  void (*call)(void* const* parameters);
  int parameter_count;
  const u32* parameter_sizes;
};

// Ends the launch with a KernelError that names the calling thread and source line.
[[noreturn]] [[gnu::format(printf, 1, 2)]] void fail(const char* pattern, ...);

// Memory. Plain loads and stores in kernels and twins are checked without any of these.
void check_range(const void* address, u64 size, bool store);
u64 atomic_load(const void* address, int size);  // other threads may run first, but not before the atomic_store
void atomic_store(void* address, int size, u64 bits);
void* shared_variable(bool dynamic, u64 offset);
u32 shared_address(const void* pointer);
void* shared_pointer(u32 address);
bool is_shared(const void* pointer);
bool is_global(const void* pointer);
void fence_async_proxy();
void wait_for_previous_kernel();
void sleep();
void sometimes_let_others_run();  // belongs in anything on which a thread might spin

// Warps. `collective` waits for the whole warp, then calls `action` once with every lane's operands.
int lane_id();
void sync_warp(u32 mask);
u64 shuffle(u32 mask, u64 bits, int source_lane);
u32 ballot(u32 mask, bool vote);
u32 gather(u32 mask, u64 bits, u64 (&of_lane)[32]);  // returns the lanes that took part
void collective(const char* name, void (*action)(void* const* operands), void* operands);
void move_matrices(const void* row, u32* pairs, int count, bool transposed, bool store);

// Barriers and clusters.
int sync_threads(bool vote);  // returns the number of true votes
void named_barrier(int id, int threads, bool wait);
void cluster_sync();
int cluster_rank();
int cluster_size();
void* shared_of_rank(const void* variable, int rank);
void set_registers(int count);

void mbarrier_init(void* barrier, int arrivals);
void mbarrier_arrive(void* barrier, int rank, int expected_bytes);
void mbarrier_count_bytes(void* barrier, int rank, int bytes);  // that the caller has just written
void mbarrier_wait(void* barrier, int parity);

// Asynchronous copies. An im2col load has six coordinates: the four of its first pixel, then its two offsets.
void tma_load(void* box, const void* map, const int* coordinates, int axes, void* barrier, u32 ranks);
void tma_store(const void* box, const void* map, const int* coordinates, int axes);
void tma_store_commit();
void tma_store_wait(int pending);
void cp_async(void* destination, const void* source, int size, int source_size);
void cp_async_commit();
void cp_async_wait(int pending);

// Tensor cores.
enum class Format { f16, bf16, tf32, e4m3, e5m2, i8 };
void mma(Format format, float* sums, const u32* a, const u32* b);  // 16 x 8, and 32 bytes deep in K
void mma(double* sums, const double* a, double b);
void wgmma(Format format, int n, float* sums, u64 a, u64 b, bool a_mn_major, bool b_mn_major, bool accumulate,
           const u32* a_pairs = nullptr);  // if they are given, A comes from these four registers
// On 8-bit operands, which may differ in format. With i8, the sums hold ints.
void wgmma_of_bytes(Format a_format, Format b_format, int n, void* sums, u64 a, u64 b, bool accumulate);
void wgmma_fence();
void wgmma_commit();
void wgmma_wait(int pending);

// Narrow floats. `narrow` rounds to nearest even; e4m3 and e5m2 saturate.
[[gnu::const]] float widen(Format format, u32 bits);
[[gnu::const]] u32 narrow(Format format, double value);

template <typename To, typename From>
[[gnu::always_inline]] inline To cast_bits(const From& value) {
  return __builtin_bit_cast(To, value);
}

}  // namespace ww_emulator
