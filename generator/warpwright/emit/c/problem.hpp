// Checks a call's arrays against a function's axes, and finds its batch axes. It is the twin of checks.py, shapes.py
// and problem.py in the Python runtime.
#pragma once

#include <cfloat>
#include <cmath>
#include <numeric>

#include "array.hpp"

namespace rt {

enum class Role { operand, input, scalar, output };

struct Parameter {
  Text name;
  Role role;
  std::vector<Text> axes;
  Text dtype;  // a rule for `resolve`
  bool optional;
  Text also = {};            // a second type that a call may give it
  double absent = 0;         // what an optional array reads as when it is left out
  bool subscripted = false;  // any element may be read for any result
  bool is_total = false;     // a result to which all the rows contribute, so it has no leading axes
  Text indexes = {};         // the axis whose places it holds. Left out, it reads as all of them in order
};

using Pair = std::array<std::int64_t, 2>;

// An argument that is a flag or a pair of whole numbers.
struct Option {
  Text name;
  std::int64_t least;
};

// What a signature's `sizes` is written against: the twin of runtime/sizes.py.
struct CallSizes {
  std::map<Text, std::int64_t>& known;
  const std::map<Text, Pair>& settings;

  // Larger sizes could overflow when they are multiplied by a setting.
  std::int64_t of(Text axis) const {
    expect(known.at(axis) <= std::int64_t{1} << 40, axis, " is ", known.at(axis), ", which is too large");
    return known.at(axis);
  }
  std::int64_t option(Text name, int side) const { return settings.at(name)[side]; }
  void at_least(Text axis, std::int64_t least, Text cause) const {
    expect(of(axis) >= least, axis, " is ", of(axis), "; expected at least ", least, " ", cause);
  }
  void at_most(Text axis, std::int64_t most, Text cause) const {
    expect(of(axis) <= most, axis, " is ", of(axis), "; expected at most ", most, " ", cause);
  }
  void multiple_of(Text axis, std::int64_t factor, Text cause) const {
    expect(of(axis) % factor == 0, axis, " is ", of(axis), "; expected a multiple of ", factor, ", ", cause);
  }
  void define(Text axis, std::int64_t size) { known[axis] = size; }
};

struct Signature {
  std::vector<Text> dtypes;
  std::vector<Parameter> parameters;
  Text fold;
  std::size_t batch_axes;
  bool whole_last;
  bool has_axis;
  std::vector<Option> options;
  void (*sizes)(CallSizes&);  // checks the operands' sizes, and defines those that follow from them
  bool numbered = false;      // its kernels count rows, or with an axis elements, in row-major order
};

inline Text stored(Text dtype) { return dtype == "tf32" ? "f32" : dtype; }

// The type that a parameter has in a call of type `dtype`.
inline Text resolve(Text rule, Text dtype, Text index = "i32") {
  if (rule == "index") return index;
  if (rule == "stored") return stored(dtype);
  if (rule == "sum") return dtype == "f64" ? "f64" : "f32";
  return rule == "T" ? dtype : rule;
}

using PlanArguments = std::vector<std::variant<View, Scalar>>;

// A length, and a stride in each of a call's arrays.
struct Axis {
  std::int64_t size;
  Sizes strides;
};

// Appends an axis, or merges it with the last one if it simply continues that in every array.
inline void append_merging(std::vector<Axis>& axes, Axis axis) {
  Sizes spans = axis.strides;
  for (std::int64_t& span : spans) span *= axis.size;
  if (!axes.empty() && axes.back().strides == spans) {
    axis.size *= axes.back().size;
    axes.pop_back();
  }
  axes.push_back(std::move(axis));
}

// A checked call. Where the signature has an axis, that is last in `arrays`; for all axes, they are in memory order.
struct Problem {
  const Signature& signature;
  std::vector<Array> arrays;
  bool all_axes;
  Text dtype = {}, index = {};
  std::map<Text, Pair> settings = {};
  Sizes leading = {};
  std::map<Text, std::int64_t> sizes = {};

  Problem(const Signature& signature, std::vector<Array> given, const std::vector<Pair>& chosen, std::int32_t axis)
      : signature(signature), arrays(std::move(given)), all_axes(axis == WW_ALL_AXES) {
    check_settings(chosen);
    check_types();
    check_overlap();
    if (signature.has_axis) move_axis_last(axis);
    check_shapes();
  }

  const Parameter& parameter(std::size_t slot) const { return signature.parameters[slot]; }

  // What a reference loops over. A call on all axes is one long row.
  std::int64_t batches() const { return all_axes ? 1 : product(leading); }
  std::int64_t length(Text axis) const { return sizes.at(axis) * (all_axes ? product(leading) : 1); }

  bool has_results() const {
    for (std::size_t slot = 0; slot < arrays.size(); ++slot) {
      if (parameter(slot).role == Role::output && arrays[slot].has_elements()) return true;
    }
    return false;
  }

  // Calls `visit` with the plan's arguments: once, unless there are more leading axes than batch axes can hold.
  template <typename Visit>
  void for_each_batch(Visit visit) const {
    std::vector<Axis> outer = merged_leading_axes();
    const auto& parameters = signature.parameters;
    const bool totals = std::any_of(parameters.begin(), parameters.end(), [](auto& each) { return each.is_total; });
    if (totals && product(leading) == 0) outer = {{0, Sizes(arrays.size())}, outer.back()};  // they are still written
    const std::vector<Axis> batch = take_batch_axes(outer);
    expect(!totals || outer.empty(), "a reduction with axis=0 needs all the rows in one launch, and the strides of ",
           leading, " leave too many axes; pass contiguous arrays");
    PlanArguments arguments;
    for (std::size_t slot = 0; slot < arrays.size(); ++slot) arguments.push_back(argument(slot, batch));
    fold(arguments);

    Sizes counts;
    for (const Axis& axis : outer) counts.push_back(axis.size);
    std::int64_t first_row = 0, rows = 1;
    for (const Axis& axis : batch) rows *= axis.size;
    for_each_index(counts, [&](const Sizes& place) {
      for (std::size_t slot = 0; slot < arrays.size(); ++slot) {
        if (View* view = std::get_if<View>(&arguments[slot])) {
          view->address = arrays[slot].address;
          view->first_row = first_row;
          for (std::size_t i = 0; i < outer.size(); ++i) {
            view->address += place[i] * outer[i].strides[slot] * view->itemsize;
          }
        }
      }
      visit(arguments);
      first_row += rows;
    });
  }

 private:
  void check_settings(const std::vector<Pair>& chosen) {
    constexpr std::int64_t LARGEST = 1 << 20;
    for (const auto& [name, least] : signature.options) {
      const Pair pair = chosen[settings.size()];
      expect(min(pair[0], pair[1]) >= least && max(pair[0], pair[1]) <= LARGEST, name, " is ", Sizes{pair[0], pair[1]},
             "; expected numbers from ", least, " to ", LARGEST);
      settings[name] = pair;
    }
  }

  // The type that an argument has, or should have had.
  Text dtype_of(std::size_t slot) const {
    const Parameter& each = parameter(slot);
    const bool is_second = arrays[slot].present && !each.also.empty() && arrays[slot].dtype == each.also;
    return is_second ? each.also : resolve(each.dtype, dtype, index);
  }

  void check_types() {
    std::string wanted;
    for (const Text name : signature.dtypes) {
      wanted += (wanted.empty() ? "" : " or ") + std::string(stored(name));
      if (dtype.empty() && stored(name) == arrays[0].dtype) dtype = name;
    }
    expect(arrays[0].present, parameter(0).name, " is null");
    expect(!dtype.empty(), parameter(0).name, " has dtype ", arrays[0].dtype, "; expected ", wanted);
    index = "i32";  // unless the first array of indices that is given has the other type
    for (std::size_t slot = arrays.size(); slot-- > 0;) {
      if (parameter(slot).dtype == "index" && arrays[slot].present) index = arrays[slot].dtype == "i64" ? "i64" : "i32";
    }
    for (std::size_t slot = 0; slot < arrays.size(); ++slot) {
      const auto& [name, role, axes, rule, optional, also, absent, subscripted, is_total, indexes] = parameter(slot);
      Array& array = arrays[slot];
      const Text element = stored(dtype_of(slot));
      if (role == Role::scalar || !array.present) array.dtype = element;
      expect(array.present || optional || role == Role::scalar, name, " is null");
      expect(array.dtype == element, name, " has dtype ", array.dtype, "; expected ", element,
             also.empty() || also == element ? "" : " or ", also == element ? "" : also);
      expect(element != "i32" || array.whole == std::int32_t(array.whole), name, " is too large for i32");
      expect(array.address % size_of(element) == 0, name, " does not start on a multiple of its element's size");
      expect(element == "f64" || !std::isfinite(array.value) || std::abs(array.value) <= FLT_MAX, name,
             " is too large for f32");
      expect(role != Role::output || !array.overlaps_itself(), name, " has elements that share memory (strides ",
             array.strides, "), so it cannot be written");
    }
  }

  void check_overlap() const {
    for (std::size_t written = 0; written < arrays.size(); ++written) {
      for (std::size_t other = 0; other < written && parameter(written).role == Role::output; ++other) {
        const Array &x = arrays[written], &y = arrays[other];
        expect(!parameter(other).subscripted || !share_memory(x, y), parameter(written).name, " overlaps ",
               parameter(other).name, ", which the formula subscripts, so it cannot be reused");
        const bool in_place = parameter(other).role != Role::output &&
                              parameter(other).axes == parameter(written).axes && x.address == y.address &&
                              x.dtype == y.dtype && x.shape == y.shape && x.strides == y.strides;
        expect(in_place || !share_memory(x, y), parameter(written).name, " overlaps ", parameter(other).name,
               "; only an input of its own shape and strides may be reused");
      }
    }
  }

  bool has_named_axes(std::size_t slot) const { return arrays[slot].present && !parameter(slot).axes.empty(); }

  // Broadcasts every array that is read to the first one's shape, and moves the axis to the end in them all.
  void move_axis_last(std::int32_t chosen) {
    const Sizes shape = arrays[0].shape;
    const std::int64_t rank = arrays[0].rank();
    expect(all_axes || (chosen >= -rank && chosen < rank), "axis is ", chosen, ", but ", parameter(0).name,
           " has shape ", shape);
    std::vector<Axis> axes;
    for (const std::int64_t size : shape) axes.push_back({size, Sizes(arrays.size())});
    for (std::size_t slot = 0; slot < arrays.size(); ++slot) {
      if (!has_named_axes(slot)) continue;
      const Array& array = arrays[slot];
      for (std::int64_t place = 1; place <= array.rank(); ++place) {
        const std::int64_t size = array.shape[array.rank() - place];
        expect(place <= rank && (size == 1 || size == shape[rank - place]), parameter(slot).name, " has shape ",
               array.shape, ", which does not broadcast to ", parameter(0).name, "'s ", shape);
        axes[rank - place].strides[slot] = array.stride_from_end(place);
      }
    }
    if (all_axes) {
      axes = in_memory_order(axes, product(shape));
      expect(!signature.numbered || axes.size() == 1, "with WW_ALL_AXES, an index counts through ", parameter(0).name,
             " in row-major order; pass a contiguous copy");
      expect(axes.size() <= signature.batch_axes + 1, "the strides of ", parameter(0).name,
             " are too irregular for WW_ALL_AXES; pass a contiguous copy");
    } else {
      const auto axis = axes.begin() + (chosen + rank) % rank;
      std::rotate(axis, axis + 1, axes.end());
    }
    for (std::size_t slot = 0; slot < arrays.size(); ++slot) {
      if (!has_named_axes(slot)) continue;
      arrays[slot].shape = arrays[slot].strides = {};
      for (const Axis& axis : axes) {
        arrays[slot].shape.push_back(axis.size);
        arrays[slot].strides.push_back(axis.strides[slot]);
      }
    }
  }

  std::vector<Axis> in_memory_order(std::vector<Axis> axes, std::int64_t count) const {
    if (count <= 1) return {{count, Sizes(arrays.size())}};
    const auto is_outer = [](const Axis& x, const Axis& y) { return std::abs(x.strides[0]) > std::abs(y.strides[0]); };
    if (!signature.numbered) std::stable_sort(axes.begin(), axes.end(), is_outer);
    std::vector<Axis> merged;
    for (const Axis& axis : axes) {
      if (axis.size > 1) append_merging(merged, axis);
    }
    return merged;
  }

  void check_shapes() {
    for (std::size_t slot = 0; slot < arrays.size(); ++slot) {
      const auto& [name, role, axes, rule, optional, also, absent, subscripted, is_total, indexes] = parameter(slot);
      const Sizes& shape = arrays[slot].shape;
      if (signature.sizes && role != Role::operand && parameter(slot - 1).role == Role::operand) {
        CallSizes of_operands{sizes, settings};
        signature.sizes(of_operands);
      }
      if (!arrays[slot].present && !indexes.empty()) {
        const std::int64_t size = sizes.at(indexes), known = sizes.emplace(axes[0], size).first->second;
        expect(size == known, "without ", name, ", ", axes[0], " = ", size, "; but an earlier argument has ", axes[0],
               " = ", known);
      }
      if (!arrays[slot].present || role == Role::scalar) continue;
      expect(signature.batch_axes || shape.size() == axes.size(), name, " has shape ", shape, "; expected ",
             axes.size(), " axes");
      expect(shape.size() >= axes.size(), name, " has shape ", shape, "; expected at least ", axes.size(), " axes");
      const Sizes own(shape.begin(), shape.end() - axes.size());
      for (std::size_t i = 0; i < axes.size(); ++i) {
        const std::int64_t size = shape[own.size() + i], known = sizes.emplace(axes[i], size).first->second;
        expect(axes[i][0] > '9' || axes[i] == std::to_string(size), name, " has shape ", shape, "; expected ", axes[i],
               " in place of ", size);
        expect(size == known, name, " has shape ", shape, ", so ", axes[i], " = ", size,
               "; but an earlier argument has ", axes[i], " = ", known);
      }
      if (role == Role::output) {
        const Sizes wanted = all_axes || is_total ? Sizes() : leading;
        expect(own == wanted, name, " has shape ", shape, "; the result's leading axes are ", wanted);
        continue;
      }
      Sizes joint = leading;
      joint.insert(joint.begin(), own.size() - std::min(own.size(), joint.size()), 1);
      for (std::size_t place = 1; place <= own.size(); ++place) {
        std::int64_t &known = joint[joint.size() - place], size = own[own.size() - place];
        expect(size == known || size == 1 || known == 1, name, " has shape ", shape,
               "; its leading axes do not broadcast with ", leading);
        if (known == 1) known = size;
      }
      expect(role == Role::operand || joint == leading, name, " has shape ", shape, "; the result's leading axes are ",
             leading);
      leading = joint;
    }
  }

  std::vector<Axis> merged_leading_axes() const {
    std::vector<Axis> merged;
    for (std::size_t i = 0; i < leading.size(); ++i) {
      const std::size_t after = leading.size() - i;
      Axis axis{leading[i], {}};
      for (std::size_t slot = 0; slot < arrays.size(); ++slot) {
        axis.strides.push_back(arrays[slot].stride_from_end(parameter(slot).axes.size() + after));
      }
      if (after == 1 && signature.whole_last) {
        merged.push_back(axis);
      } else if (axis.size != 1) {
        append_merging(merged, axis);
      }
    }
    while (merged.size() < signature.batch_axes) merged.insert(merged.begin(), {1, Sizes(arrays.size())});
    return merged;
  }

  // The longest axes become the batch axes, and the shortest stay in `axes`. Of two equal ones, the later stays.
  // If the rows are numbered, the last axes become the batch axes.
  std::vector<Axis> take_batch_axes(std::vector<Axis>& axes) const {
    std::vector<Axis> batch = std::exchange(axes, {});
    std::vector<std::size_t> places(batch.size());
    std::iota(places.begin(), places.end(), 0);
    std::stable_sort(places.begin(), places.end() - signature.whole_last, [&](std::size_t x, std::size_t y) {
      return signature.numbered ? x > y : batch[x].size > batch[y].size;
    });
    std::rotate(places.begin(), places.end() - signature.whole_last, places.end());
    std::sort(places.begin() + signature.batch_axes, places.end(), std::greater<>());
    for (std::size_t i = signature.batch_axes; i < places.size(); ++i) {
      axes.insert(axes.begin(), batch[places[i]]);
      batch.erase(batch.begin() + places[i]);
    }
    return batch;
  }

  std::variant<View, Scalar> argument(std::size_t slot, const std::vector<Axis>& batch) const {
    const auto& [name, role, axes, rule, optional, also, absent, subscripted, is_total, indexes] = parameter(slot);
    const Array& array = arrays[slot];
    if (role == Role::scalar) return Scalar{array.dtype, array.address, array.value, array.whole};
    View view{name, dtype_of(slot), array.address, {}, {}, array.present};
    for (const Axis& axis : batch) {
      view.shape.push_back(all_axes && role == Role::output ? 1 : axis.size);
      view.stride.push_back(axis.strides[slot]);
    }
    for (std::size_t i = 0; i < axes.size(); ++i) {
      view.shape.push_back(sizes.at(axes[i]));
      view.stride.push_back(array.stride_from_end(axes.size() - i));
    }
    return view;
  }

  // Makes the last batch axis part of the signature's `fold` axis, if it simply continues that in every array.
  void fold(PlanArguments& arguments) const {
    if (signature.fold.empty()) return;
    const std::size_t last = signature.batch_axes - 1;
    PlanArguments folded = arguments;
    for (std::size_t slot = 0; slot < arrays.size(); ++slot) {
      View* view = std::get_if<View>(&folded[slot]);
      if (!view) continue;
      const std::int64_t batches = std::exchange(view->shape[last], 1), step = std::exchange(view->stride[last], 0);
      const std::vector<Text>& axes = parameter(slot).axes;
      const std::size_t axis = last + 1 + (std::find(axes.begin(), axes.end(), signature.fold) - axes.begin());
      if (axis == view->shape.size()) {
        if (step) return;
        continue;
      }
      std::int64_t &size = view->shape[axis], &stride = view->stride[axis];
      if (batches * size > INT32_MAX || (size > 1 && step != size * stride)) return;
      if (size <= 1) stride = step;
      size *= batches;
    }
    arguments = std::move(folded);
  }
};

}  // namespace rt
