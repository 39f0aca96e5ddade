cmake_minimum_required(VERSION 3.20)
project(assess CXX)

find_path(ORT_INCLUDE onnxruntime_cxx_api.h
          PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ORT_LIBRARY onnxruntime REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(libjpeg-turbo REQUIRED)

add_executable(assess main.cpp)
target_compile_features(assess PRIVATE cxx_std_17)
target_include_directories(assess SYSTEM PRIVATE ${ORT_INCLUDE})
target_link_libraries(assess PRIVATE ${ORT_LIBRARY} nlohmann_json::nlohmann_json OpenSSL::Crypto
                                     libjpeg-turbo::turbojpeg)

# ONNX Runtime may come with a newer C++ library than the compiler's, in the same folder.
cmake_path(GET ORT_LIBRARY PARENT_PATH ORT_FOLDER)
target_link_directories(assess PRIVATE ${ORT_FOLDER})
