// dermtriage without Python: prints one line of JSON for each picture.
// Research use only. Not a medical device.
#include <iostream>

#include "field.hpp"
#include "guards.hpp"
#include "jpeg.hpp"
#include "model.hpp"
#include "rule.hpp"

static nlohmann::json assess(Model& model, const Picture& frame) {
  const auto& preprocessing = model.metadata.at("preprocessing");
  const auto& guards = model.metadata.at("guards");
  const int size = preprocessing.at("size");
  Picture input = frame;
  bool too_small = false;
  int jpeg = 0;
  if (frame.width != size || frame.height != size) {
    if (preprocessing.at("resize") != "area")
      throw std::runtime_error("this model's resize is not `area`: pass its input itself");
    const double aspect = preprocessing.at("aspect");
    const Picture field = served_part(lit_part(frame, aspect), aspect, size);
    too_small = std::min(field.width, field.height) < guards.at("min_side");
    input = squash(field, size);
    if (field.height > same_shape * field.width) input = turn(input);
    jpeg = preprocessing.value("jpeg", 0);
  }
  const auto outputs = model.run(jpeg ? compressed(input, jpeg) : input);
  auto answer = decide(outputs, inspect(input, too_small, guards), model.metadata);
  answer["model_id"] = model.id;
  return answer;
}

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: assess MODEL.onnx PICTURE.ppm...\n";
    return 2;
  }
  try {
    Model model(argv[1]);
    int status = 0;
    for (int i = 2; i < argc; ++i) {
      nlohmann::json line;
      try {
        line = assess(model, read_ppm(argv[i]));
      } catch (const std::exception& error) {
        line["error"] = error.what();
        status = 1;
      }
      line["image"] = argv[i];
      std::cout << line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
    }
    return status;
  } catch (const std::exception& error) {
    std::cerr << argv[1] << ": " << error.what() << '\n';
    return 1;
  }
}
