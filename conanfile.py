"""The Conan 2 recipe. `conan create .` packages both variants, as strata::strata and strata::debug."""
import os
import re

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy, load, rmdir


class StrataConan(ConanFile):
    name = "strata"
    description = "Game allocators behind one Alloc"
    license = "MIT"
    topics = ("allocator", "memory", "gamedev")
    package_type = "library"
    settings = "os", "arch", "compiler", "build_type"
    options = {"shared": [True, False], "fiber_safe": [True, False], "dynamic_tls": [True, False]}
    default_options = {"shared": False, "fiber_safe": False, "dynamic_tls": False}
    exports_sources = "CMakeLists.txt", "LICENSE", "cmake/*", "include/*", "src/*"

    def set_version(self):
        text = load(self, os.path.join(self.recipe_folder, "CMakeLists.txt"))
        self.version = re.search(r"project\(strata VERSION (\S+)", text)[1]

    def validate(self):
        if self.settings.compiler.get_safe("cppstd"):
            check_min_cppstd(self, 20)

    def layout(self):
        cmake_layout(self, build_folder="build/conan")

    def generate(self):
        toolchain = CMakeToolchain(self)
        for part in ("TESTS", "EXAMPLES", "BENCH"):
            toolchain.cache_variables[f"STRATA_BUILD_{part}"] = False
        toolchain.cache_variables["STRATA_FIBER_SAFE"] = bool(self.options.fiber_safe)
        toolchain.cache_variables["STRATA_DYNAMIC_TLS"] = bool(self.options.dynamic_tls)
        toolchain.generate()

    def build(self):
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self):
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, os.path.join(self.package_folder, "licenses"))
        # Conan writes these itself, from package_info.
        for folder in ("lib/cmake", "lib/pkgconfig", "share"):
            rmdir(self, os.path.join(self.package_folder, folder))

    def package_info(self):
        defines = [f"STRATA_{name.upper()}" for name in self.default_options if self.options.get_safe(name)]
        system_libs = {"Linux": ["pthread", "dl"], "Android": ["log", "dl"]}.get(str(self.settings.os), [])
        self.cpp_info.set_property("pkg_config_name", "none")
        for name, library, own in (("strata", "strata", []), ("debug", "strata-debug", ["STRATA_DEBUG=1"])):
            component = self.cpp_info.components[name]
            component.libs = [library]
            component.defines = defines + own
            component.system_libs = system_libs
            component.set_property("cmake_target_name", f"strata::{name}")
            component.set_property("pkg_config_name", library)
        for name in ("malloc", "malloc_debug"):
            library = "strata-" + name.replace("_", "-")
            if os.path.exists(os.path.join(self.package_folder, "lib", f"lib{library}.so")):
                component = self.cpp_info.components[name]
                component.libs = [library]
                component.exelinkflags = ["-Wl,--no-as-needed"]
                component.set_property("cmake_target_name", f"strata::{name}")
        # The target for the whole package would join both variants, so it must not take the fast one's name.
        self.cpp_info.set_property("cmake_target_name", "strata::do_not_link_both_variants")
