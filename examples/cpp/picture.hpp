// RGB pixels, and the one resize that preprocessing and the guards use.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

// A lesion is looked for on a grid of this many cells a side.
constexpr int grid = 56;

struct Picture {
  int width, height;
  std::vector<uint8_t> rgb;  // Row by row, with no padding.

  int at(int x, int y, int channel) const { return rgb[(y * width + x) * 3 + channel]; }
  // Beyond the edge, the edge repeats.
  int nearest(int x, int y, int channel) const {
    return at(std::clamp(x, 0, width - 1), std::clamp(y, 0, height - 1), channel);
  }
  int strongest(int x, int y) const { return std::max({at(x, y, 0), at(x, y, 1), at(x, y, 2)}); }
};

// The picture whose levels are `level(x, y, channel)`.
template <typename Level>
Picture paint(int width, int height, Level level) {
  Picture picture{width, height, {}};
  for (int y = 0; y < height; ++y)
    for (int x = 0; x < width; ++x)
      for (int channel = 0; channel < 3; ++channel) picture.rgb.push_back(level(x, y, channel));
  return picture;
}

// A quarter turn anticlockwise.
inline Picture turn(const Picture& from) {
  return paint(from.height, from.width,
               [&](int x, int y, int channel) { return from.at(from.width - 1 - y, x, channel); });
}

enum Rank { least = 0, median = 4, greatest = 8 };

// Each level becomes the one of this rank among the 3 x 3 around it.
inline Picture ranked(const Picture& from, Rank rank) {
  return paint(from.width, from.height, [&](int x, int y, int channel) {
    std::array<int, 9> levels;
    for (int i = 0; i < 9; ++i) levels[i] = from.nearest(x + i % 3 - 1, y + i / 3 - 1, channel);
    std::sort(levels.begin(), levels.end());
    return levels[rank];
  });
}

// A binary PPM file stands in for the camera.
inline Picture read_ppm(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto number = [&] {
    while ((file >> std::ws).peek() == '#')
      file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    int value = 0;
    file >> value;
    return value;
  };
  if (!file) throw std::runtime_error("cannot be opened");
  const bool binary = file.get() == 'P' && file.get() == '6';
  const int width = number(), height = number(), white = number();
  if (!binary || width < 1 || height < 1 || white != 255)
    throw std::runtime_error("not a binary 8-bit PPM file");
  if (int64_t{width} * height > 52'000'000)
    throw std::runtime_error("too large: the limit is 52 megapixels");
  Picture picture{width, height, std::vector<uint8_t>(width * height * 3)};
  if (!file.ignore(1).read(reinterpret_cast<char*>(picture.rgb.data()), picture.rgb.size()))
    throw std::runtime_error("the image is cut short");
  return picture;
}

// Each new pixel is the mean of the area that it covers, as with OpenCV's INTER_AREA.
inline Picture squash(const Picture& from, int side) {
  const int64_t width = from.width, height = from.height;
  // How much of old pixel `i` lies in new pixel `j`, in units of 1 / side of an old pixel.
  const auto overlap = [side](int64_t i, int64_t j, int64_t length) {
    return std::min((i + 1) * side, (j + 1) * length) - std::max(i * side, j * length);
  };
  // OpenCV rounds a tie upwards when it halves a picture, and otherwise to even.
  const bool halving = width == 2 * side && height == 2 * side;
  // It sums row by row in single precision, which decides the levels that lie near a tie.
  return paint(side, side, [&](int x, int y, int channel) {
    float mean = 0;
    for (int64_t v = y * height / side; v * side < (y + 1) * height; ++v) {
      float row = 0;
      for (int64_t u = x * width / side; u * side < (x + 1) * width; ++u)
        row += from.at(u, v, channel) * (1.0f * overlap(u, x, width) / width);
      mean += row * (1.0f * overlap(v, y, height) / height);
    }
    return halving ? std::round(mean) : std::nearbyint(mean);
  });
}
