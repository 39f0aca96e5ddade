// From the passes' logits to accept, refer or retake. See "The rule" in docs/model-file.md.
#pragma once

#include "guards.hpp"
#include "model.hpp"

// The mean of each pass's softmax.
inline std::vector<double> mean_probabilities(const std::vector<float>& logits, size_t classes,
                                              double temperature) {
  const size_t passes = logits.size() / classes;
  std::vector<double> mean(classes), powers(classes);
  for (size_t pass = 0; pass < passes; ++pass) {
    const float* row = &logits[pass * classes];
    const double top = *std::max_element(row, row + classes);
    double total = 0;
    for (size_t c = 0; c < classes; ++c) {
      powers[c] = std::exp((row[c] - top) / temperature);
      total += powers[c];
    }
    for (size_t c = 0; c < classes; ++c) mean[c] += powers[c] / total / passes;
  }
  return mean;
}

// The policy `safe`. Each test says what clears an image, so NaN clears nothing.
inline nlohmann::json decide(const Outputs& outputs, const Findings& found,
                             const nlohmann::json& metadata) {
  const auto limit = [&](const char* name) {
    return metadata.at("calibration").at(name).get<double>();
  };
  const std::vector<std::string> classes = metadata.at("classes");
  const auto mean = mean_probabilities(outputs.logits, classes.size(), limit("temperature"));
  const std::string label = classes[std::max_element(mean.begin(), mean.end()) - mean.begin()];
  const auto among = [&](const char* group, const std::string& name) {
    return std::count(metadata.at(group).begin(), metadata.at(group).end(), name) > 0;
  };

  nlohmann::json probabilities;
  double entropy = 0, malignancy = 0, critical = 0;
  for (size_t c = 0; c < classes.size(); ++c) {
    probabilities[classes[c]] = mean[c];
    if (mean[c] > 0) entropy -= mean[c] * std::log(mean[c]);
    if (among("malignant", classes[c])) malignancy += mean[c];
    if (among("critical", classes[c])) critical += mean[c];
  }
  const double range = std::max(limit("entropy_max") - limit("entropy_min"), 1e-12);
  const double normalized = std::clamp((entropy - limit("entropy_min")) / range, 0.0, 1.0);
  const bool benign = malignancy < limit("malignancy_threshold") &&
                      critical < limit("critical_threshold") && !among("malignant", label);

  std::vector<std::string> reasons = found.faults;
  if (outputs.photograph && !(*outputs.photograph <= limit("photograph_threshold")))
    reasons.push_back("no_dermatoscope");
  const bool usable = reasons.empty();
  if (!benign) reasons.push_back("suspected_malignancy");
  if (usable) {
    if (!(normalized <= limit("entropy_threshold"))) reasons.push_back("uncertain");
    if (!(outputs.distance <= limit("distance_threshold"))) reasons.push_back("unfamiliar_image");
  }
  const bool referred = usable && !reasons.empty();
  if (usable) reasons.insert(reasons.end(), found.framing.begin(), found.framing.end());
  return {{"status", referred ? "refer" : reasons.empty() ? "accept" : "retake"},
          {"reasons", reasons},
          {"label", label},
          {"probabilities", probabilities},
          {"entropy", entropy},
          {"normalized_entropy", normalized},
          {"malignancy", malignancy},
          {"distance", outputs.distance}};
}
