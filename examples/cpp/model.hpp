// The model file: its hash, its metadata, its masks and its graph. See docs/model-file.md.
#pragma once

#include <onnxruntime_cxx_api.h>
#include <openssl/sha.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>

#include "picture.hpp"

inline uint64_t splitmix64(uint64_t& state) {
  uint64_t z = state += 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

// One site's keep flags. Each output gives four draws, and each pass starts on a new output.
inline std::vector<uint8_t> draw_mask(uint64_t state, int64_t passes, int64_t size, double rate) {
  std::vector<uint8_t> keep;
  uint64_t word = 0;
  for (int64_t pass = 0; pass < passes; ++pass)
    for (int64_t i = 0; i < size; ++i) {
      word = i % 4 ? word >> 16 : splitmix64(state);
      keep.push_back((word & 0xFFFF) >= static_cast<uint64_t>(rate * 65536));
    }
  return keep;
}

// The last 64 bytes are the SHA-256 of all the others, in hexadecimal.
inline std::string checked_hash(const std::string& content) {
  const size_t body = std::max<size_t>(content.size(), 64) - 64;
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256(reinterpret_cast<const unsigned char*>(content.data()), body, digest);
  std::string hash;
  const char* digits = "0123456789abcdef";
  for (const int byte : digest) hash += {digits[byte / 16], digits[byte % 16]};
  if (hash != content.substr(body))
    throw std::runtime_error("damaged or edited: its hash does not match");
  return hash;
}

struct Outputs {
  std::vector<float> logits;  // Pass by pass.
  float distance;
  std::optional<float> photograph;
};

class Model {
 public:
  std::string id;
  nlohmann::json metadata;

  explicit Model(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw std::runtime_error("cannot be opened");
    std::ostringstream buffer;
    buffer << file.rdbuf();
    const std::string content = buffer.str();
    id = checked_hash(content).substr(0, 16);

    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1);
    session_ = Ort::Session(env_, content.data(), content.size(), options);
    Ort::AllocatorWithDefaultOptions allocator;
    const auto document =
        session_.GetModelMetadata().LookupCustomMetadataMapAllocated("dermtriage", allocator);
    if (!document) throw std::runtime_error("not a dermtriage model file");
    metadata = nlohmann::json::parse(document.get());
    if (metadata.at("format_version") > 2)
      throw std::runtime_error("its format is newer than this program");
    if (metadata.at("malignant").empty())
      throw std::runtime_error("the model declares no malignant classes");
    for (size_t i = 0; i < session_.GetOutputCount(); ++i)
      tells_photographs_ |=
          session_.GetOutputNameAllocated(i, allocator).get() == std::string("photograph");

    const int64_t passes = metadata.at("passes");
    uint64_t seeds = metadata.at("seed");
    for (const auto& site : metadata.at("sites")) {
      Mask mask{"mask_" + site.at("name").get<std::string>(), {passes}, {}};
      int64_t size = 1;
      for (const int64_t length : site.at("shape")) {
        mask.shape.push_back(length);
        size *= length;
      }
      mask.keep = draw_mask(splitmix64(seeds), passes, size, site.at("rate"));
      masks_.push_back(std::move(mask));
    }
  }

  // All the passes, in one call.
  Outputs run(Picture input) {
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    std::vector<const char*> names;
    std::vector<Ort::Value> values;
    const auto feed = [&](const char* name, std::vector<uint8_t>& data,
                          const std::vector<int64_t>& shape) {
      names.push_back(name);
      values.push_back(
          Ort::Value::CreateTensor(memory, data.data(), data.size(), shape.data(), shape.size()));
    };
    feed("image", input.rgb, {1, input.height, input.width, 3});
    for (Mask& mask : masks_) feed(mask.name.c_str(), mask.keep, mask.shape);

    const char* wanted[] = {"logits", "distance", "photograph"};
    const auto results = session_.Run(Ort::RunOptions(), names.data(), values.data(), names.size(),
                                      wanted, tells_photographs_ ? 3 : 2);
    const float* logits = results[0].GetTensorData<float>();
    const size_t count = results[0].GetTensorTypeAndShapeInfo().GetElementCount();
    Outputs outputs{{logits, logits + count}, *results[1].GetTensorData<float>(), {}};
    if (tells_photographs_) outputs.photograph = *results[2].GetTensorData<float>();
    const auto finite = [](float value) { return std::isfinite(value); };
    if (!std::all_of(logits, logits + count, finite) || !finite(outputs.distance) ||
        !finite(outputs.photograph.value_or(0)))
      throw std::runtime_error("the network gave values that are not numbers");
    return outputs;
  }

 private:
  struct Mask {
    std::string name;
    std::vector<int64_t> shape;
    std::vector<uint8_t> keep;
  };
  Ort::Env env_{ORT_LOGGING_LEVEL_FATAL};
  Ort::Session session_{nullptr};
  std::vector<Mask> masks_;
  bool tells_photographs_ = false;
};
