// The plainest kernel for each op.
#include <warpwright/indices.cuh>

__global__ void convolve(const float* x, const float* w, float* out, int images, int channels, int height, int width,
                         int filters, int kernel_height, int kernel_width, int out_height, int out_width, int stride_y,
                         int stride_x, int padding_y, int padding_x, int dilation_y, int dilation_x) {
  const int i = ww::grid::thread_id(), filter = i % filters, pixel = i / filters;
  const int image = pixel / out_width / out_height;
  if (image >= images) return;
  float sum = 0;
  for (int tap = 0; tap < kernel_height * kernel_width; ++tap) {
    const int row = pixel / out_width % out_height * stride_y - padding_y + tap / kernel_width * dilation_y;
    const int col = pixel % out_width * stride_x - padding_x + tap % kernel_width * dilation_x;
    if (row < 0 || row >= height || col < 0 || col >= width) continue;
    for (int c = 0; c < channels; ++c) {
      sum += x[((image * height + row) * width + col) * channels + c] *
             w[(filter * kernel_height * kernel_width + tap) * channels + c];
    }
  }
  out[i] = sum;
}

template <typename T, typename Index>
__global__ void multiply(const T* data, const Index* indices, const Index* indptr, const T* x, T* out, int m) {
  const int row = ww::grid::thread_id();
  if (row >= m) return;
  double sum = 0;
  for (Index i = indptr[row]; i < indptr[row + 1]; ++i) sum += double{data[i]} * x[indices[i]];
  out[row] = sum;
}

__global__ void solve(const double* a, const double* b, double* out, int n, int columns, int lower, int unit) {
  const int col = ww::grid::thread_id();
  for (int step = 0; step < n && col < columns; ++step) {
    const int row = lower ? step : n - 1 - step;
    double rest = b[row * columns + col];
    for (int i = lower ? 0 : row + 1; i < (lower ? row : n); ++i) rest -= a[row * n + i] * out[i * columns + col];
    out[row * columns + col] = unit ? rest : rest / a[row * n + row];
  }
}

__global__ void project(const float* a, const float* x, float* out, int m, int k) {
  const int row = ww::grid::thread_id();
  if (row >= m) return;
  double sum = 0;
  for (int i = 0; i < k; ++i) sum += double{a[row * k + i]} * x[i];
  out[row] = sum;
}

__global__ void total(const double* x, double* out, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) atomicAdd(&out[blockIdx.x], x[blockIdx.x * n + i]);
}

__global__ void gate(const double* a, const double* b, const double* b2, double* out, int m, int n, int k) {
  const int row = ww::grid::thread_id() / n, col = ww::grid::thread_id() % n;
  if (row >= m) return;
  double sum = 0, sum2 = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[col * k + i], sum2 += a[row * k + i] * b2[col * k + i];
  out[row * n + col] = sum * sum2;
}

template <typename T, typename Index>
__global__ void experts(const T* a, const T* b, const int* ends, const Index* gather, T* out, int rows, int groups,
                        int m, int n, int k) {
  const int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
  if (row >= m || col >= n) return;
  int group = 0;
  while (group < groups && ends[group] <= row) ++group;
  const Index source = gather ? gather[row] : row;
  float sum = 0;
  if (group < groups && source >= 0 && source < rows) {
    for (int i = 0; i < k; ++i) sum += a[source * k + i] * b[(group * k + i) * n + col];
  }
  out[row * n + col] = sum;
}
