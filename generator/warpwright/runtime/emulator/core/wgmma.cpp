// wgmma. A product reads its tiles and changes its sums only when the whole warpgroup waits for it.
#include "machine.h"

namespace ww_emulator {
namespace {

constexpr int MOST_DEPTH = 32, MOST_WIDTH = 256;

// Calls `visit(offset, row, k)` for each 16-byte chunk of the operand that `descriptor` describes. A chunk runs from
// (row, k) along K, or along the rows if the operand is MN-major.
template <typename Visit>
void for_each_chunk(u64 descriptor, int rows, Format format, bool mn_major, Visit visit) {
  const auto field = [&](int shift) { return u32(descriptor >> shift & 0x3FFF) * 16; };
  const u32 start = field(0), leading = field(16), stride = field(32);
  const u32 span = descriptor >> 62 ? 256 >> (descriptor >> 62) : 0;
  const auto offset = [&](u32 from_start) { return int(swizzled(start + from_start, span) - SHARED_START); };
  if (mn_major) {
    for (u32 k = 0; k < 16; ++k) {
      for (int row = 0; row < rows; row += 8) {
        const u32 byte = 2 * row;
        visit(offset(span ? byte % span + byte / span * leading + k % 8 * span + k / 8 * stride
                          : row / 8 * stride + k % 8 * 16 + k / 8 * leading),
              row, k);
      }
    }
  } else {
    const int chunk_elements = 16 / element_bytes(format);
    for (int row = 0; row < rows; ++row) {
      for (u32 half = 0; half < 2; ++half) {
        visit(offset(row / 8 * stride + (span ? row % 8 * span + half * 16 : row % 8 * 16 + half * leading)), row,
              half * chunk_elements);
      }
    }
  }
}

void claim_operand(const Product& product, u64 descriptor, int rows, bool mn_major, const char* what) {
  constexpr u64 KNOWN_BITS = 0xC0003FFF3FFF3FFF;
  if (descriptor & ~KNOWN_BITS) {
    fault(text("the descriptor 0x%016llx of %s sets reserved bits, or a base offset, which is not emulated", descriptor,
               what));
  }
  for_each_chunk(descriptor, rows, product.format, mn_major, [&](int offset, int, int) {
    check_shared_bounds(offset, 16, what);
    begin_async_read(*current->block, offset, 16, what);
  });
}

// Fills values[k][row].
void read_operand(Block& block, Format format, u64 descriptor, int rows, bool mn_major, Access access,
                  float (&values)[MOST_DEPTH][MOST_WIDTH]) {
  const int count = 16 / element_bytes(format);
  for_each_chunk(descriptor, rows, format, mn_major, [&](int offset, int row, int k) {
    widen_elements(format, block.shared + offset, count, &values[k][row], mn_major ? 1 : MOST_WIDTH);
    end_async_read(block, offset, 16, access);
  });
}

void multiply(Block& block, const Product& product, Access access) {
  using Four [[gnu::vector_size(16), gnu::may_alias]] = float;
  alignas(64) static float a[MOST_DEPTH][MOST_WIDTH], b[MOST_DEPTH][MOST_WIDTH];
  if (product.a_pairs.empty()) read_operand(block, product.format, product.a, 64, product.a_mn_major, access, a);
  for (size_t i = 0; i < product.a_pairs.size(); ++i) {
    const int thread = i / 4, row = thread / 32 * 16 + thread % 32 / 4 + i % 2 * 8, k = i % 4 / 2 * 8 + thread % 4 * 2;
    widen_elements(product.format, reinterpret_cast<const u8*>(&product.a_pairs[i]), 2, &a[k][row], MOST_WIDTH);
  }
  read_operand(block, product.b_format, product.b, product.n, product.b_mn_major, access, b);
  const int depth = 32 / element_bytes(product.format);

  // Of every 8 columns, a thread holds two in one row and the same two 8 rows down. A quad of threads shares its rows.
  for (int quad = 0; quad < 32; ++quad) {
    const int row = quad / 8 * 16 + quad % 8;
    Four upper[MOST_DEPTH], lower[MOST_DEPTH];
    for (int k = 0; k < depth; ++k) upper[k] = a[k][row] - Four{}, lower[k] = a[k][row + 8] - Four{};
    for (int column = 0; column < product.n; column += 8) {
      Four top[2] = {}, bottom[2] = {};
      for (int k = 0; k < depth; ++k) {
        const Four* columns = reinterpret_cast<const Four*>(&b[k][column]);
        top[0] += upper[k] * columns[0], top[1] += upper[k] * columns[1];
        bottom[0] += lower[k] * columns[0], bottom[1] += lower[k] * columns[1];
      }
#pragma GCC unroll 4
      for (int thread = 0; thread < 4; ++thread) {
        const int half = thread / 2, pair = thread % 2 * 2;
        float* sums = product.sums[4 * quad + thread] + column / 2;
        Four held{};
        if (product.accumulate) memcpy(&held, sums, sizeof held);
        const Four added{top[half][pair], top[half][pair + 1], bottom[half][pair], bottom[half][pair + 1]};
        if (product.format == Format::i8) {  // a float holds any sum of 32 such products exactly
          using FourInts [[gnu::vector_size(16)]] = int;
          held = Four(FourInts(held) + __builtin_convertvector(added, FourInts));
        } else {
          held += added;
        }
        memcpy(sums, &held, sizeof held);
      }
    }
  }
}

Warpgroup& warpgroup_of(Warp& warp) {
  if (warp.index / 4 >= warp.block->warpgroups.size()) fault("wgmma needs a whole warpgroup of 128 threads");
  return warp.block->warpgroups[warp.index / 4];
}

// The warps learn that the tiles were read, but nothing of each other's ordinary accesses.
void finish_products(Warp& warp, u32 lanes) {
  Warpgroup& warpgroup = warpgroup_of(warp);
  if (++warpgroup.waiting_warps < 4) return;
  warpgroup.waiting_warps = 0;
  Block& block = *warp.block;
  const u16 agent = block.first_agent + launch.warps + warp.index / 4;
  ++warpgroup.time;
  for (; warpgroup.finished < operands_of<u64>(warp, __builtin_ctz(lanes)); ++warpgroup.finished) {
    const Product& product = warpgroup.products.front();
    if (product.threads != 128) {
      current->site = product.site;
      fault(text("only %d of the warpgroup's 128 threads issued this wgmma", product.threads));
    }
    multiply(block, product, {warpgroup.time, product.site, agent, 0, 0});
    warpgroup.products.pop_front();
  }
  for (int i = 0; i < 4; ++i) {
    Warp& member = block.warps[warp.index / 4 * 4 + i];
    member.clock.times[agent] = warpgroup.time;
    wake(member, member.alive);
  }
}

}  // namespace

void check_accumulator_access(const void* address, bool store) {
  for (const Accumulator& accumulator : current->accumulators) {
    if (address < accumulator.begin || address >= accumulator.end) continue;
    if (accumulator.last_product > warpgroup_of(*current->warp).finished) {
      fault("touches the sums of a wgmma that is still running; a wgmma_commit or wgmma_wait is missing");
    }
    current->needs_wgmma_fence |= store;
  }
}

static void start_product(Format format, Format b_format, int n, float* sums, u64 a, u64 b, bool a_mn_major,
                          bool b_mn_major, bool accumulate, const u32* a_pairs) {
  Warpgroup& warpgroup = warpgroup_of(*current->warp);
  if (current->needs_wgmma_fence)
    fault("a wgmma_fence must precede the first wgmma, and follow any change to its sums");
  const size_t position = current->products++ - warpgroup.finished;
  if (position == warpgroup.products.size()) {
    warpgroup.products.push_back(
        {format, b_format, n, a, b, a_mn_major, b_mn_major, accumulate, current->site, 0, {}, {}});
    if (!a_pairs) claim_operand(warpgroup.products.back(), a, 64, a_mn_major, "wgmma's A");
    claim_operand(warpgroup.products.back(), b, n, b_mn_major, "wgmma's B");
  }
  Product& product = warpgroup.products[position];
  if (product.a != a || product.b != b || product.n != n || product.accumulate != accumulate) {
    fault("threads of one warpgroup give a wgmma different operands");
  }
  const u32 thread = current->warp->index % 4 * 32 + current->lane;
  product.sums[thread] = sums;
  if (a_pairs) {
    product.a_pairs.resize(4 * 128);
    std::copy_n(a_pairs, 4, &product.a_pairs[4 * thread]);
  }
  ++product.threads;
  current->wgmma_groups.started.push_back(current->products);

  std::vector<Accumulator>& held = current->accumulators;
  const Accumulator used{sums, sums + n / 2, current->products};
  const auto same = std::find_if(held.begin(), held.end(), [&](const Accumulator& other) {
    return other.begin == used.begin && other.end == used.end;
  });
  (same == held.end() ? held.emplace_back() : *same) = used;
}

void wgmma(Format format, int n, float* sums, u64 a, u64 b, bool a_mn_major, bool b_mn_major, bool accumulate,
           const u32* a_pairs) {
  NOTE_CALL_SITE();
  start_product(format, format, n, sums, a, b, a_mn_major, b_mn_major, accumulate, a_pairs);
}

void wgmma_of_bytes(Format a_format, Format b_format, int n, void* sums, u64 a, u64 b, bool accumulate) {
  NOTE_CALL_SITE();
  start_product(a_format, b_format, n, static_cast<float*>(sums), a, b, false, false, accumulate, nullptr);
}

void wgmma_fence() {
  NOTE_CALL_SITE();
  current->needs_wgmma_fence = false;
  meet("wgmma_fence()", ALL_LANES, wake, nullptr);
}

void wgmma_commit() { current->wgmma_groups.commit(); }

void wgmma_wait(int pending) {
  NOTE_CALL_SITE();
  u64 last_product = 0;
  current->wgmma_groups.wait(pending, [&](u64 product) { last_product = product; });
  meet("wgmma_wait()", ALL_LANES, finish_products, &last_product);
}

}  // namespace ww_emulator
