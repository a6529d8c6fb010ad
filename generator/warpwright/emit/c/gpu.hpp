// Launches recorded steps through the CUDA runtime: the twin of runtime/cuda.py.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

#include <memory>

#include "array.hpp"
#include "compiled.hpp"

namespace rt {

constexpr int HOST = -1;  // the device number of host memory

inline void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // it is reported here, so the caller's next check must not find it again
  const ww_status status = error == cudaErrorMemoryAllocation ? WW_OUT_OF_MEMORY : WW_CUDA_ERROR;
  throw Failure{status, std::string(cudaGetErrorName(error)) + ": " + cudaGetErrorString(error)};
}

// The GPU that holds an address, or HOST. With no driver or no GPU, all memory is the host's.
inline int device_of(std::uint64_t address) {
  cudaPointerAttributes attributes{};
  const cudaError_t error = cudaPointerGetAttributes(&attributes, reinterpret_cast<void*>(address));
  if (error == cudaErrorInsufficientDriver || error == cudaErrorNoDevice || error == cudaErrorStubLibrary) {
    cudaGetLastError();
    return HOST;
  }
  check(error);
  return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged ? attributes.device : HOST;
}

// The driver is reached through the runtime, so that a program which only uses the host runs without one.
template <typename Function>
Function from_driver(const char* name) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
  if (!function) throw Failure{WW_CUDA_ERROR, std::string("this driver has no ") + name};
  return reinterpret_cast<Function>(function);
}

// Makes a GPU the calling thread's while it lives. A context that the thread has there, such as a green one, is kept:
// cudaSetDevice would put the primary context in its place.
class CurrentDevice {
 public:
  explicit CurrentDevice(int ordinal) {
    static const auto current_context = from_driver<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent");
    CUcontext context = nullptr;
    current_context(&context);
    check(cudaGetDevice(&previous_));
    changed_ = previous_ != ordinal;
    if (changed_ || !context) check(cudaSetDevice(ordinal));
  }
  CurrentDevice(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (changed_) cudaSetDevice(previous_);
  }

 private:
  int previous_;
  bool changed_;
};

// Device memory whose life is ordered on a stream. During capture it belongs to the graph.
class Memory {
 public:
  Memory(std::size_t bytes, cudaStream_t stream) : stream_(stream) {
    if (bytes) check(cudaMallocAsync(&data_, bytes, stream));
  }
  Memory(Memory&& other) noexcept : data_(std::exchange(other.data_, nullptr)), stream_(other.stream_) {}
  ~Memory() {
    if (data_) cudaFreeAsync(data_, stream_);
  }
  std::uint64_t address() const { return std::uint64_t(data_); }

 private:
  void* data_ = nullptr;
  cudaStream_t stream_;
};

inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status;
  check(cudaStreamIsCapturing(stream, &status));
  return status != cudaStreamCaptureStatusNone;
}

inline CUtensorMap encoded(const TensorMap& map) {
  static const auto tiled = from_driver<PFN_cuTensorMapEncodeTiled_v12000>("cuTensorMapEncodeTiled");
  static const auto im2col = from_driver<PFN_cuTensorMapEncodeIm2col_v12000>("cuTensorMapEncodeIm2col");
  static const std::map<Text, CUtensorMapDataType> TYPES = {
      {"f64", CU_TENSOR_MAP_DATA_TYPE_FLOAT64},   {"f32", CU_TENSOR_MAP_DATA_TYPE_FLOAT32},
      {"tf32", CU_TENSOR_MAP_DATA_TYPE_TFLOAT32}, {"f16", CU_TENSOR_MAP_DATA_TYPE_FLOAT16},
      {"bf16", CU_TENSOR_MAP_DATA_TYPE_BFLOAT16}, {"e4m3", CU_TENSOR_MAP_DATA_TYPE_UINT8},
      {"e5m2", CU_TENSOR_MAP_DATA_TYPE_UINT8},    {"i8", CU_TENSOR_MAP_DATA_TYPE_UINT8},
      {"u8", CU_TENSOR_MAP_DATA_TYPE_UINT8},      {"i32", CU_TENSOR_MAP_DATA_TYPE_INT32},
      {"i64", CU_TENSOR_MAP_DATA_TYPE_INT64}};
  static const std::map<std::int64_t, CUtensorMapSwizzle> SWIZZLES = {{0, CU_TENSOR_MAP_SWIZZLE_NONE},
                                                                      {32, CU_TENSOR_MAP_SWIZZLE_32B},
                                                                      {64, CU_TENSOR_MAP_SWIZZLE_64B},
                                                                      {128, CU_TENSOR_MAP_SWIZZLE_128B}};
  const std::vector<cuuint64_t> shape(map.shape.begin(), map.shape.end());
  const std::vector<cuuint64_t> strides(map.strides.begin(), map.strides.end());
  const std::vector<cuuint32_t> box(map.box.begin(), map.box.end());
  std::vector<cuuint32_t> steps(shape.size(), 1);
  std::vector<int> lower, upper;
  for (const auto& [step, low, high] : map.walk) {
    lower.push_back(low);
    upper.push_back(high);
    steps[lower.size()] = step;
  }
  alignas(64) CUtensorMap result;
  const auto encode = [&](auto encoder, auto... box_arguments) {
    return encoder(&result, TYPES.at(map.dtype), shape.size(), reinterpret_cast<void*>(map.address), shape.data(),
                   strides.data(), box_arguments..., steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                   SWIZZLES.at(map.swizzle), CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  const CUresult error =
      map.walk.empty() ? encode(tiled, box.data()) : encode(im2col, lower.data(), upper.data(), box[0], box[1]);
  if (error) throw Failure{WW_CUDA_ERROR, "the driver refused a tensor map with error " + std::to_string(error)};
  return result;
}

// One GPU's figures, and the kernels that are ready there. It must be the current device whenever it is used.
class Gpu {
 public:
  Device device;
  std::string name;

  explicit Gpu(int ordinal) {
    const auto figure = [&](cudaDeviceAttr attribute) {
      int value;
      check(cudaDeviceGetAttribute(&value, attribute, ordinal));
      return std::int64_t(value);
    };
    cudaDeviceProp properties;
    check(cudaGetDeviceProperties(&properties, ordinal));
    name = properties.name;
    device.capability = 10 * properties.major + properties.minor;
    device.sm_count = properties.multiProcessorCount;
    device.shared_per_block = properties.sharedMemPerBlockOptin;
    device.l2_bytes = properties.l2CacheSize;
    // The clock is in kHz, and data moves on both of its edges.
    device.bandwidth = 2e-3 * figure(cudaDevAttrMemoryClockRate) * figure(cudaDevAttrGlobalMemoryBusWidth) / 8;
  }

  // Readies the kernels of a recording. Throws a Refusal if one of them was not built for this GPU.
  void load(const Run& run, const std::vector<const Compiled*>& files) {
    for (const auto& step : run.steps) {
      const Launch* launch = std::get_if<Launch>(&step);
      if (!launch || kernels_.count(launch->instance.key)) continue;
      const void* kernel = nullptr;
      for (const Compiled* entry : files) {
        for (; entry->key; ++entry) kernel = launch->instance.key == entry->key ? entry->kernel : kernel;
      }
      cudaFuncAttributes attributes;
      const cudaError_t error = kernel ? cudaFuncGetAttributes(&attributes, kernel) : cudaErrorNoKernelImageForDevice;
      if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction) {
        if (kernel) cudaGetLastError();
        throw Refusal{"was not built for sm_" + std::to_string(device.capability)};
      }
      check(error);
      const int shared = int(device.shared_per_block - attributes.sharedSizeBytes);
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared));
      kernels_[launch->instance.key] = {kernel, attributes.ptxVersion >= 90};
    }
  }

  // Queues a recording, which is loaded already, on a stream.
  void execute(Run& run, cudaStream_t stream) const {
    for (auto& step : run.steps) {
      if (const Zero* zero = std::get_if<Zero>(&step)) {
        check(cudaMemsetAsync(reinterpret_cast<void*>(zero->address), 0, zero->size, stream));
      } else {
        launch(std::get<Launch>(step), stream);
      }
    }
  }

 private:
  struct Loaded {
    const void* kernel;
    bool can_overlap;  // code built for an older GPU lacks the instruction that waits for the previous kernel
  };
  std::map<std::string, Loaded> kernels_;

  void launch(Launch& step, cudaStream_t stream) const {
    std::vector<void*> parameters;
    for (Argument& argument : step.arguments) {
      for (const auto& [offset, map] : std::exchange(argument.maps, {})) {
        const CUtensorMap bytes = encoded(map);
        std::memcpy(&argument.bytes[offset], &bytes, sizeof bytes);
      }
      parameters.push_back(argument.bytes.data());
    }
    const Loaded& loaded = kernels_.at(step.instance.key);
    cudaLaunchAttribute attributes[2] = {};
    unsigned count = 0;
    if (step.cluster > 1) {
      attributes[count].id = cudaLaunchAttributeClusterDimension;
      attributes[count++].val.clusterDim = {unsigned(step.cluster), 1, 1};
    }
    if (step.overlap && loaded.can_overlap) {
      attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
      attributes[count++].val.programmaticStreamSerializationAllowed = 1;
    }
    const auto sizes = [](Dim3 size) { return dim3(size.x, size.y, size.z); };
    const cudaLaunchConfig_t config{sizes(step.grid), sizes(step.block), std::size_t(step.shared_bytes),
                                    stream,           attributes,        count};
    check(cudaLaunchKernelExC(&config, loaded.kernel, parameters.data()));
  }
};

// The GPU's time for one of `repeats` calls of `work`, which queues on `stream`. This waits for the stream.
inline double microseconds_per_call(cudaStream_t stream, int repeats, const std::function<void()>& work) {
  const auto recorded = [&] {
    cudaEvent_t created;
    check(cudaEventCreate(&created));
    std::shared_ptr<CUevent_st> event(created, cudaEventDestroy);
    check(cudaEventRecord(created, stream));
    return event;
  };
  const auto start = recorded();
  for (int i = 0; i < repeats; ++i) work();
  const auto end = recorded();
  float milliseconds;
  check(cudaEventSynchronize(end.get()));
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()));
  return 1e3 * milliseconds / repeats;
}

// Copies the memory that one array covers to another of the same layout, wherever each lies. This waits for the stream.
inline void copy(const Array& from, const Array& to, cudaStream_t stream) {
  if (!from.has_elements()) return;
  const auto [first, end] = from.extent();
  check(cudaMemcpyAsync(reinterpret_cast<void*>(to.extent().first), reinterpret_cast<void*>(first), end - first,
                        cudaMemcpyDefault, stream));
  check(cudaStreamSynchronize(stream));
}

// A copy on the host of an array on a GPU, with the same strides.
struct Mirror {
  std::vector<char> bytes;
  Array array;

  Mirror(const Array& original, cudaStream_t stream) : array(original) {
    const auto [first, end] = original.extent();
    bytes.resize(end - first);
    array.address += std::uint64_t(bytes.data()) - first;
    copy(original, array, stream);
  }
  Mirror(const Mirror&) = delete;
};

}  // namespace rt
