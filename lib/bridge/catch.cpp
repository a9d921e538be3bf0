// C cannot catch an exception. This file is part of libadlir_hosted, and not of libadlir.
#include <cstdio>
#include <exception>

extern "C" bool __adlir_catch(void (*body)(void *), void *data, char *message, size_t size) {
  try {
    body(data);
    return true;
  } catch (const std::exception &exception) {
    snprintf(message, size, "error: C++ exception: %s", exception.what());
  } catch (...) {
    snprintf(message, size, "error: C++ exception that is not a std::exception");
  }
  return false;
}
