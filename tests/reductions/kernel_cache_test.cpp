#include "reductions/backends/gpu/kernel_cache.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <future>

#include "reductions/backends/gpu/compile.hpp"

namespace onepass::detail {
namespace {

namespace files = std::filesystem;

class KernelsOnDisk : public testing::Test {
 protected:
  void TearDown() override { files::remove_all(folder_); }

  [[nodiscard]] std::vector<files::path> kept() const {
    return {files::directory_iterator(folder_), {}};
  }

  files::path folder_ = testing::TempDir() + "onepass_kernels_" + std::to_string(getpid());
  KernelCache cache_{folder_, 4000};
};

TEST_F(KernelsOnDisk, AKeyFindsOnlyItsOwnCode) {
  EXPECT_EQ(cache_.find("a"), "");
  const std::string code("x\0\ny", 4);
  cache_.keep("a", code);
  const files::path of_a = kept().at(0);
  cache_.keep("b", "other");
  EXPECT_EQ(KernelCache(folder_, 4000).find("a"), code);
  EXPECT_EQ(cache_.find("b"), "other");
  // As if the two keys had one hash.
  for (const files::path& path : kept()) {
    if (path != of_a) files::rename(of_a, path);
  }
  EXPECT_EQ(cache_.find("b"), "");
}

TEST_F(KernelsOnDisk, AnyDamageCostsOneCompile) {
  cache_.keep("key", "some code");
  const files::path path = kept().at(0);
  const auto size = static_cast<std::streamoff>(files::file_size(path));
  for (std::streamoff at = 0; at < size; ++at) {
    (std::fstream(path).seekp(at) << '!').flush();
    EXPECT_EQ(cache_.find("key"), "") << at;
    cache_.keep("key", "some code");
    files::resize_file(path, at);
    EXPECT_EQ(cache_.find("key"), "") << at;
    cache_.keep("key", "some code");
    EXPECT_EQ(cache_.find("key"), "some code");
  }
}

TEST_F(KernelsOnDisk, WhatOthersCouldHaveWrittenIsNotUsed) {
  cache_.keep("key", "code");
  files::permissions(kept().at(0), files::perms::others_write, files::perm_options::add);
  EXPECT_EQ(cache_.find("key"), "");
  cache_.keep("key", "code");
  EXPECT_EQ(cache_.find("key"), "code");
  if (chown(kept().at(0).c_str(), geteuid() + 1, getegid()) != 0) GTEST_SKIP() << "needs root";
  EXPECT_EQ(cache_.find("key"), "");
}

TEST_F(KernelsOnDisk, AFolderThatCannotBeMadeKeepsNothing) {
  std::ofstream(folder_) << "a file";
  const KernelCache blocked(folder_ / "below", 4000);
  blocked.keep("key", "code");
  EXPECT_EQ(blocked.find("key"), "");
}

TEST_F(KernelsOnDisk, TheLeastRecentlyUsedGoAndNoOtherFile) {
  const std::string code(1000, 'c');
  for (const char* key : {"a", "b", "c"}) {
    cache_.keep(key, code);
    for (const files::path& path : kept())
      files::last_write_time(path, files::last_write_time(path) - std::chrono::hours(1));
  }
  std::ofstream(folder_ / "notes.txt") << std::string(9000, 'n');
  EXPECT_EQ(cache_.find("a"), code);
  cache_.keep("d", code);
  EXPECT_EQ(cache_.find("b"), "");
  for (const char* key : {"a", "c", "d"}) EXPECT_EQ(cache_.find(key), code);
  EXPECT_TRUE(files::exists(folder_ / "notes.txt"));
}

TEST_F(KernelsOnDisk, WritersSideBySideNeverShowAPart) {
  const std::string code(100000, 'c');
  const KernelCache shared(folder_, 1 << 20);
  const auto job = [&] {
    for (int i = 0; i < 30; ++i) {
      shared.keep("key", code);
      EXPECT_EQ(shared.find("key"), code);
    }
  };
  const std::future<void> other = std::async(std::launch::async, job);
  job();
}

TEST_F(KernelsOnDisk, TheVariableNamesTheFolderAndTheKeyCoversSourceAndCard) {
  const char* variable = std::getenv("ONEPASS_CACHE");
  const std::string before = variable == nullptr ? "off" : variable;
  const std::string source = "extern \"C\" __global__ void kernel() {}";
  setenv("ONEPASS_CACHE", "off", 1);
  const std::string code = compile_once(source, 90);
  EXPECT_FALSE(files::exists("off"));
  setenv("ONEPASS_CACHE", folder_.c_str(), 1);
  EXPECT_EQ(compile_once(source, 90), code);

  // A compile would put a new file in this one's place.
  const files::path link = folder_ / "link";
  files::create_hard_link(kept().at(0), link);
  EXPECT_EQ(compile_once(source, 90), code);
  EXPECT_EQ(files::hard_link_count(link), 2);
  EXPECT_NE(compile_once(source, 80), code);
  EXPECT_NE(compile_once(source + " __global__ void more() {}", 90), code);
  setenv("ONEPASS_CACHE", before.c_str(), 1);
}

}  // namespace
}  // namespace onepass::detail
