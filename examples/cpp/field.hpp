// Which part of a frame the model sees. See "Preprocessing" in docs/model-file.md.
// A device with fixed optics can crop to its known field instead.
#pragma once

#include "picture.hpp"

constexpr int black_level = 32;
constexpr double same_shape = 1.06;

struct Span {
  int start, length;
};

inline Picture crop(const Picture& from, Span across, Span down) {
  return paint(across.length, down.length, [&](int x, int y, int channel) {
    return from.at(across.start + x, down.start + y, channel);
  });
}

inline bool has_shape(const Picture& picture, double aspect) {
  const auto [narrow, wide] = std::minmax(picture.width, picture.height);
  const double ratio = 1.0 * wide / narrow / aspect;
  return 1 / same_shape < ratio && ratio < same_shape;
}

// From the first to the last run of lit lines, leaving out those under a quarter of the longest.
inline Span extent(const std::vector<int>& lit_pixels, int line_length) {
  const int lines = lit_pixels.size();
  std::vector<Span> runs;
  int longest = 0;
  for (int i = 0, length = 0; i < lines; ++i) {
    length = 10 * lit_pixels[i] > line_length ? length + 1 : 0;
    if (length == 1) runs.push_back({i, 0});
    if (length) longest = std::max(longest, runs.back().length = length);
  }
  if (runs.empty()) return {0, lines};
  const auto kept = [&](Span run) { return 4 * run.length >= longest; };
  const Span first = *std::find_if(runs.begin(), runs.end(), kept);
  const Span last = *std::find_if(runs.rbegin(), runs.rend(), kept);
  return {first.start, last.start + last.length - first.start};
}

// The frame without its black bars, or the box round a lens's circle.
inline Picture lit_part(const Picture& frame, double aspect) {
  const int width = frame.width, height = frame.height;
  int peak = 0;
  for (int y = 0; y < height; y += 1 + height / 32)
    for (int x = 0; x < width; x += 1 + width / 32) peak = std::max(peak, frame.strongest(x, y));
  std::vector<int> columns(width), rows(height);
  for (int y = 0; y < height; ++y)
    for (int x = 0; x < width; ++x)
      if (frame.strongest(x, y) > std::min(black_level, peak / 4)) ++columns[x], ++rows[y];
  if (10 * std::min(columns.front(), columns.back()) > height &&
      10 * std::min(rows.front(), rows.back()) > width)
    return frame;
  const Span across = extent(columns, height), down = extent(rows, width);
  const bool mostly_lit = across.length * down.length > 0.92 * width * height;
  return has_shape(frame, aspect) && mostly_lit ? frame : crop(frame, across, down);
}

// A coarse picture, without hairs or specks.
inline Picture find_cells(const Picture& lit) {
  const auto sample = [&](int64_t x, int64_t y, int channel) {
    return lit.at((2 * x + 1) * lit.width / (8 * grid), (2 * y + 1) * lit.height / (8 * grid),
                  channel);
  };
  return ranked(squash(paint(4 * grid, 4 * grid, sample), grid), median);
}

// At least `wanted` of `length`, as central as it can be while it holds the marked cells.
inline Span holding(const std::vector<int>& marked, double wanted, double length) {
  double start = (length - wanted) / 2;
  if (!marked.empty()) {
    const auto [first, last] = std::minmax_element(marked.begin(), marked.end());
    const double low = std::max(*first - 3, 0) * length / grid;
    const double high = std::min(*last + 4, grid) * length / grid;
    wanted = std::max(wanted, high - low);
    start = std::min(low, std::max(start, high - wanted));
  }
  return {int(std::lrint(start)), int(std::lrint(start + wanted) - std::lrint(start))};
}

// The middle of a wide or round field, at `aspect`, moved or grown to hold the lesion.
inline Picture served_part(const Picture& lit, double aspect, int size) {
  if (has_shape(lit, aspect)) return lit;
  const double wide = std::max(lit.width, lit.height), narrow = std::min(lit.width, lit.height);
  const Picture cells = find_cells(lit);
  const int corners = std::max({cells.strongest(0, 0), cells.strongest(grid - 1, 0),
                                cells.strongest(0, grid - 1), cells.strongest(grid - 1, grid - 1)});
  const double inscribed = std::min(narrow, wide / std::hypot(1, aspect));
  const bool round = inscribed >= size && corners <= black_level;
  if (!round && wide <= aspect * narrow) return lit;

  std::vector<std::array<int, 2>> inside;
  for (int y = 0; y < grid; ++y)
    for (int x = 0; x < grid; ++x)
      if (!round || std::hypot(((x + 0.5) / grid - 0.5) * lit.width,
                               ((y + 0.5) / grid - 0.5) * lit.height) < 0.45 * wide)
        inside.push_back({x, y});
  std::vector<int> columns, rows;
  for (const int channel : {1, 2}) {
    std::vector<int> levels;
    for (const auto& [x, y] : inside) levels.push_back(cells.at(x, y, channel));
    std::sort(levels.begin(), levels.end());
    const int skin = levels[levels.size() * 3 / 4];
    for (const auto& [x, y] : inside)
      if (100 * std::abs(cells.at(x, y, channel) - skin) > 15 * skin)
        columns.push_back(x), rows.push_back(y);
  }
  double height = round ? inscribed : narrow, width = std::min(wide, height * aspect);
  if (lit.height > same_shape * lit.width) std::swap(width, height);
  return crop(lit, holding(columns, width, lit.width), holding(rows, height, lit.height));
}
