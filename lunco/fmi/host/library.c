#include "library.h"

#ifdef _WIN32
#include <libloaderapi.h>
#include <stringapiset.h>

void *load_library(const char *path, const char **reason) {
    wchar_t wide[4096];
    *reason = path;
    if (!MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, 4096)) return NULL;
    return LoadLibraryExW(wide, NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
}
void *find_symbol(void *library, const char *name) { return (void *)GetProcAddress(library, name); }
void close_library(void *library) { FreeLibrary(library); }
#else
#include <dlfcn.h>

void *load_library(const char *path, const char **reason) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *reason = dlerror();
    return library;
}
void *find_symbol(void *library, const char *name) { return dlsym(library, name); }
void close_library(void *library) { dlclose(library); }
#endif
