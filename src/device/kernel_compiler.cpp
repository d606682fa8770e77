#include "device/kernel_compiler.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

#include "device/kernel_cache.hpp"

namespace bellfit::device {
namespace {

/// The few functions of nvrtc.h that are needed, so that a build does without that header. Each gives 0 on
/// success.
struct Nvrtc {
  void* library = open();
  int (*version)(int*, int*) = find<decltype(version)>("nvrtcVersion");
  int (*create)(void**, const char*, const char*, int, const char* const*,
                const char* const*) = find<decltype(create)>("nvrtcCreateProgram");
  int (*compile)(void*, int, const char* const*) = find<decltype(compile)>("nvrtcCompileProgram");
  int (*code_size)(void*, std::size_t*) = find<decltype(code_size)>("nvrtcGetCUBINSize");
  int (*code)(void*, char*) = find<decltype(code)>("nvrtcGetCUBIN");
  int (*destroy)(void**) = find<decltype(destroy)>("nvrtcDestroyProgram");

  static const Nvrtc& get() {
    static const Nvrtc instance;
    return instance;
  }
  static void* open() {
    if (const char* path = std::getenv("BELLFIT_NVRTC"))
      return *path != 0 ? ::dlopen(path, RTLD_LAZY) : nullptr;
    void* found = ::dlopen(BELLFIT_NVRTC_NAME, RTLD_LAZY);
    return found != nullptr ? found : ::dlopen(BELLFIT_NVRTC_FOLDER "/" BELLFIT_NVRTC_NAME, RTLD_LAZY);
  }
  template <class Function>
  Function find(const char* name) const {
    return library != nullptr ? reinterpret_cast<Function>(::dlsym(library, name)) : nullptr;
  }
};

std::optional<std::string> run_compiler(const std::string& source, const std::string& architecture) {
  const Nvrtc& nvrtc = Nvrtc::get();
  void* program = nullptr;
  if (nvrtc.create(&program, source.c_str(), "pass.cu", 0, nullptr, nullptr) != 0) return std::nullopt;
  const std::unique_ptr<void*, int (*)(void**)> owner(&program, nvrtc.destroy);
  const char* const option = architecture.c_str();
  std::size_t size = 0;
  if (nvrtc.compile(program, 1, &option) != 0 || nvrtc.code_size(program, &size) != 0) return std::nullopt;
  std::string code(size, 0);
  return nvrtc.code(program, code.data()) == 0 ? std::optional(code) : std::nullopt;
}

/// Threads that want the same kernel wait for the one that compiles it.
struct Compilation {
  std::once_flag is_done;
  std::optional<std::string> code;

  static Compilation& of(const std::string& key) {
    static std::mutex mutex;
    static std::map<std::string, Compilation> all;
    const std::lock_guard lock(mutex);
    return all[key];
  }
};

}  // namespace

std::optional<std::string> kernel_compiler() {
  const Nvrtc& nvrtc = Nvrtc::get();
  int major = 0;
  int minor = 0;
  if (nvrtc.code == nullptr || nvrtc.version(&major, &minor) != 0) return std::nullopt;
  return fmt::format("NVRTC {}.{}", major, minor);
}

/// The cache is not asked without a compiler, or its content would choose between two ways of rounding.
std::optional<std::string> compile_kernel(const std::string& source, int capability) {
  const std::optional<std::string> compiler = kernel_compiler();
  if (!compiler) return std::nullopt;
  const std::string architecture = fmt::format("--gpu-architecture=sm_{}", capability);
  const std::string key = fmt::format("{} {}\n{}", *compiler, architecture, source);
  Compilation& own = Compilation::of(key);
  std::call_once(own.is_done, [&] {
    const KernelCache cache;
    if ((own.code = cache.find(key))) return;
    if ((own.code = run_compiler(source, architecture))) cache.keep(key, *own.code);
  });
  return own.code;
}

}  // namespace bellfit::device
