// Keeps a block's columns of the inputs of shape [n] in shared memory.
//
// L1 would hold them too, but a load from there stalls while the copies of the next row are under way. The arithmetic
// would then wait for the very copies that are meant to run beside it.
#pragma once

#include <warpwright/block.cuh>
#include <warpwright/either.cuh>

namespace ww {

// Tells the compiler that a line starts on a whole pack, which it cannot see once the line may lie in either memory.
template <typename T>
__device__ __forceinline__ const T* as_aligned(const T* start) {
  return static_cast<const T*>(__builtin_assume_aligned(start, PACK_BYTES));
}

// The block's columns are `packs` packs of WIDTH, from `first_pack` on.
template <int WIDTH>
struct KeptColumns {
  static constexpr int GRAIN = 8;  // so many packs are a multiple of 16 bytes in every type

  char* memory;  // where the next input goes
  int first_pack, packs;

  // Copies an aligned line, and points it at the copy. The whole block calls this, and meets before it reads the line.
  template <typename T>
  __device__ __forceinline__ void keep(Line<T>& line) {
    line.start = copy_of(line.start);
  }

  template <typename First, typename Second>
  __device__ __forceinline__ void keep(EitherLine<First, Second>& line) {
    if (line.is_second) {
      line.start = reinterpret_cast<const First*>(copy_of(reinterpret_cast<const Second*>(line.start)));
    } else if (line.start) {
      line.start = copy_of(line.start);
    }
  }

 private:
  template <typename T>
  __device__ __forceinline__ const T* copy_of(const T* start) {
    auto* const copy = reinterpret_cast<Loaded<T, WIDTH>*>(memory);
    memory += (packs + GRAIN - 1) / GRAIN * GRAIN * sizeof(Loaded<T, WIDTH>);
#pragma unroll 4
    for (int i = block::thread_id(); i < packs; i += blockDim.x * blockDim.y) {
      copy[i] = Loaded<T, WIDTH>::from(start + (first_pack + i) * WIDTH);
    }
    return reinterpret_cast<const T*>(copy - first_pack);
  }
};

}  // namespace ww
