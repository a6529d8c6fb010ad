// The parameters among which a plan chooses: the twin of runtime/table.py, with the arithmetic that NumPy does there.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace rt {

using Text = std::string_view;

// A kernel and its template arguments, as in "ww::sgemm_naive::gemm f32".
struct Instance {
  std::string key;
};

struct Kernel {
  Text symbol;
  std::string last = {};  // the template arguments that follow those of a launch

  template <typename... Values>
  Instance operator()(Values... values) const {
    return {(std::string(symbol) + ... + spelt(values)) + last};
  }

  template <typename... Values>
  Kernel ending(Values... values) const {
    return {symbol, (std::string() + ... + spelt(values))};
  }

 private:
  template <typename Value>
  static std::string spelt(Value value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      return " " + std::to_string(std::int64_t(value));
    } else {
      return " " + std::string(value);
    }
  }
};

struct Cell {
  double number = 0;
  Kernel kernel = {};

  Cell(double number) : number(number) {}
  Cell(Kernel kernel) : kernel(std::move(kernel)) {}
};

// Rows of values under `names`. `x * y` joins every row of x with every row of y, and `x + y` has those of both.
struct Table {
  std::map<Text, std::vector<Cell>> columns;
  std::size_t rows = 0;

  Table() = default;
  Table(const std::vector<Text>& names, const std::vector<std::vector<Cell>>& cells) : rows(cells.size()) {
    for (const auto& row : cells) {
      for (std::size_t i = 0; i < names.size(); ++i) columns[names[i]].push_back(row[i]);
    }
  }

  Table operator*(const Table& other) const {
    Table joined;
    joined.rows = rows * other.rows;
    for (std::size_t row = 0; row < joined.rows; ++row) {
      for (const auto& [name, cells] : columns) joined.columns[name].push_back(cells[row / other.rows]);
      for (const auto& [name, cells] : other.columns) joined.columns[name].push_back(cells[row % other.rows]);
    }
    return joined;
  }

  Table operator+(const Table& other) const {
    Table both = *this;
    both.rows += other.rows;
    for (auto& [name, cells] : both.columns) {
      cells.insert(cells.end(), other.columns.at(name).begin(), other.columns.at(name).end());
    }
    return both;
  }
};

// One number for each row of a table. A single number stands for the same in every row.
struct Column {
  std::vector<double> values;

  explicit Column(std::vector<double> values) : values(std::move(values)) {}
  Column(double value) : values{value} {}

  double operator[](std::size_t row) const { return values[values.size() > 1 ? row : 0]; }
};

template <typename Work, typename... Columns>
Column for_each_row(Work work, const Columns&... columns) {
  std::vector<double> values(std::max({columns.values.size()...}));
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = work(columns[row]...);
  return Column(std::move(values));
}

inline Column operator+(const Column& x, const Column& y) { return for_each_row(std::plus(), x, y); }
inline Column operator-(const Column& x, const Column& y) { return for_each_row(std::minus(), x, y); }
inline Column operator*(const Column& x, const Column& y) { return for_each_row(std::multiplies(), x, y); }
inline Column operator/(const Column& x, const Column& y) { return for_each_row(std::divides(), x, y); }
inline Column operator<(const Column& x, const Column& y) { return for_each_row(std::less(), x, y); }
inline Column operator>(const Column& x, const Column& y) { return y < x; }

inline double ceil(double x) { return std::ceil(x); }
inline Column ceil(const Column& x) {
  return for_each_row([](double value) { return std::ceil(value); }, x);
}
inline Column floor(const Column& x) {
  return for_each_row([](double value) { return std::floor(value); }, x);
}
template <typename... Columns>
Column soft_maximum(const Columns&... columns) {
  const auto norm = [](auto... x) { return std::sqrt(std::sqrt((... + ((x * x) * (x * x))))); };
  return for_each_row(norm, Column(columns)...);
}
inline double soft_maximum(double x, double y) { return std::sqrt(std::sqrt((x * x) * (x * x) + (y * y) * (y * y))); }
inline Column where(const Column& condition, const Column& x, const Column& y) {
  return for_each_row([](double holds, double first, double second) { return holds ? first : second; }, condition, x,
                      y);
}
inline Column minimum(const Column& x, const Column& y) { return where(y < x, y, x); }
inline Column maximum(const Column& x, const Column& y) { return where(x < y, y, x); }

}  // namespace rt
