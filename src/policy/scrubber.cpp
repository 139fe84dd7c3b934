#include "policy/scrubber.h"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "net/url.h"
#include "policy/limits.h"
#include "wire/url.h"

namespace sandboxctl::policy {
namespace {

std::string escaped_for_json(std::string_view text, std::string_view specials) {
  std::string escaped;
  for (const char letter : text) escaped.append(contains(specials, {&letter, 1}) ? "\\" : "") += letter;
  return escaped;
}

// The letters that do not depend on what stands around it, when `offset` bytes come before.
std::string inside_base64(const std::string& secret, std::size_t offset) {
  const auto first = ((offset * 8) + 5) / 6;
  const auto end = (offset + secret.size()) * 8 / 6;
  return to_base64(std::string(offset, ' ') + secret).substr(first, end - first);
}

std::string with_upper_case_escapes(std::string text) {
  for (auto at = text.find('%'); at != std::string::npos; at = text.find('%', at + 1)) {
    for (const auto digit : {at + 1, at + 2}) text[digit] = static_cast<char>(std::toupper(text[digit]));
  }
  return text;
}

}  // namespace

// These are the encodings of some secrets, with a quick test for text that holds none of them.
class Scrubber::Forms {
 public:
  explicit Forms(std::vector<std::string> its_secrets) : secrets(std::move(its_secrets)) {
    for (const auto& secret : secrets) {
      if (secret.size() < limits::shortest_scrubbed) continue;
      const auto for_url = wire::percent_encode(secret);
      all_.insert(all_.end(), {secret, for_url, with_upper_case_escapes(for_url),
                               escaped_for_json(secret, "\"\\"), escaped_for_json(secret, "\"\\/"),
                               inside_base64(secret, 0), inside_base64(secret, 1), inside_base64(secret, 2)});
    }
    std::ranges::sort(all_, [](const std::string& left, const std::string& right) {
      return left.size() != right.size() ? left.size() > right.size() : left < right;
    });
    all_.erase(std::unique(all_.begin(), all_.end()), all_.end());
    if (!all_.empty()) prefix_size_ = std::min(prefix_size_, all_.back().size());
    for (const auto& form : all_) {
      for (std::size_t at = 0; at + word_size <= prefix_size_; ++at) words_.set(hash_of(&form[at]));
    }
  }

  // Any prefix in the text covers one of the words that are sampled, so most bytes are never read.
  [[nodiscard]] bool may_be_in(std::string_view text) const {
    const auto step = prefix_size_ - word_size + 1;
    for (std::size_t at = 0; at + word_size <= text.size(); at += step) {
      if (!words_[hash_of(&text[at])]) continue;
      const auto around = text.substr(at - std::min(at, step), 2 * prefix_size_);
      const auto is_there = [&](std::string_view form) {
        return contains(around, form.substr(0, prefix_size_));
      };
      if (std::ranges::any_of(all_, is_there)) return true;
    }
    return false;
  }

  void overwrite_in(std::string& text) const {
    if (!may_be_in(text)) return;
    auto* const end = text.data() + text.size();
    for (const auto& form : all_) {
      auto* at = text.data();
      while (void* const found = ::memmem(at, static_cast<std::size_t>(end - at), form.data(), form.size()))
        at = std::fill_n(static_cast<char*>(found), form.size(), '*');
    }
  }

  /// Gives the size of the longest end of `text` that could be the start of a secret.
  [[nodiscard]] std::size_t doubtful_end(std::string_view text) const {
    for (auto size = all_.empty() ? 0 : std::min(text.size(), all_.front().size() - 1); size > 0; --size) {
      const auto end = text.substr(text.size() - size);
      const auto starts_so = [&](const std::string& form) {
        return form[0] == end[0] && form.starts_with(end);
      };
      if (std::ranges::any_of(all_, starts_so)) return size;
    }
    return 0;
  }

  const std::vector<std::string> secrets;

 private:
  static constexpr std::size_t word_size = sizeof(std::uint64_t), hash_bits = 17;
  static_assert(word_size <= limits::shortest_scrubbed);

  static std::size_t hash_of(const char* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, word_size);
    return word * 0x9E3779B97F4A7C15 >> (64 - hash_bits);
  }

  /// The longest comes first.
  std::vector<std::string> all_;
  std::size_t prefix_size_ = 64;
  /// This has the hash of each word in the first `prefix_size_` bytes of each form.
  std::bitset<std::size_t{1} << hash_bits> words_;
};

// Each request needs a scrubber, and the secrets seldom change.
Scrubber::Scrubber(const std::vector<std::string>& secrets) {
  thread_local std::shared_ptr<const Forms> latest;
  if (!latest || latest->secrets != secrets) latest = std::make_shared<Forms>(secrets);
  forms_ = latest;
}

std::string Scrubber::scrub(std::string text) const {
  forms_->overwrite_in(text);
  return text;
}

std::string_view Scrubber::feed(std::string_view piece) {
  buffer_.erase(0, std::exchange(given_, 0));
  if (buffer_.empty() && !forms_->may_be_in(piece)) {
    buffer_ = piece.substr(piece.size() - forms_->doubtful_end(piece));
    return piece.substr(0, piece.size() - buffer_.size());
  }
  forms_->overwrite_in(buffer_.append(piece));
  given_ = buffer_.size() - forms_->doubtful_end(buffer_);
  return std::string_view{buffer_}.substr(0, given_);
}

void Scrubber::release() { buffer_.substr(std::exchange(given_, 0)).swap(buffer_); }

std::string_view Scrubber::finish() {
  return std::string_view{buffer_}.substr(std::exchange(given_, buffer_.size()));
}

}  // namespace sandboxctl::policy
