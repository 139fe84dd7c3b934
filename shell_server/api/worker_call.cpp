#include "api/worker_call.h"

#include <utility>

#include "wire/replies.h"

namespace sandboxctl::server {
namespace {

class WorkerCall : public Call, private JobListener {
 public:
  WorkerCall(Runner& runner, const Account& account, std::function<int()> main, std::string_view reply_type,
             Exchange& exchange)
      : exchange_(exchange),
        reply_type_(reply_type),
        job_(runner.start_worker(account, std::move(main), *this)) {}

  void on_body(std::string_view bytes) override {
    job_->write_input(bytes);
    exchange_.pause_body(job_->held_input() > 0);
  }

  void on_body_end() override { job_->close_input(); }
  void on_drained() override { job_->pause_output(false); }

 private:
  void begin_reply() {
    if (std::exchange(has_begun_, true)) return;
    exchange_.begin_stream(reply_type_);
  }

  void on_output(Stream stream, std::string_view bytes) override {
    if (stream == Stream::err) {
      error_text_.append(bytes);
      return;
    }
    begin_reply();
    exchange_.send(bytes);
    if (exchange_.is_congested()) job_->pause_output(true);
  }

  void on_input_taken(std::size_t /*bytes*/) override { exchange_.pause_body(job_->held_input() > 0); }

  void on_end(const Result& exit_status) override {
    if (!exit_status.ok()) {
      on_failure(failure_of_worker(exit_status, error_text_.slice(0)));
    } else if (reply_type_.empty()) {
      exchange_.reply();
    } else {
      begin_reply();
      exchange_.end_stream();
    }
  }

  void on_failure(const Error& error) override { exchange_.reply_error(error); }

  Exchange& exchange_;
  std::string_view reply_type_;
  bool has_begun_ = false;
  wire::OutputBuffer error_text_{256 * KiB, 0};
  JobHandle job_;
};

}  // namespace

Error failure_of_worker(const Result& exit_status, const std::string& error_text) try {
  return wire::decode_error(error_text);
} catch (const Error&) {
  return {ErrorCode::io_error,
          "the file call ended with status " + std::to_string(exit_status.exit_code) +
              (exit_status.out_of_memory ? ", out of memory" : "") + "\n" + error_text,
          "try again"};
}

std::unique_ptr<Call> call_worker(Runner& runner, const Account& account, std::function<int()> main,
                                  std::string_view reply_type, Exchange& exchange) {
  return std::make_unique<WorkerCall>(runner, account, std::move(main), reply_type, exchange);
}

}  // namespace sandboxctl::server
