// A pod's first process. Kubernetes cannot copy a file into a container, so this comes in a ConfigMap and
// takes the server from an exec. Each pod has its own copy in etcd, which is why it does without libc.
//
//   loader await SECONDS PROGRAM   becomes PROGRAM after an unpack, or gives up
//   loader unpack                  unpacks the folders and plain files of a tar archive on stdin
//   loader run PROGRAM ARG...      gives 127 if it cannot, which each runtime would tell in its own way
#include <fcntl.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstdint>
#include <ctime>

// NOLINTBEGIN(*-avoid-c-arrays, *-no-assembler)
namespace {

using Word = std::intptr_t;

Word enter_kernel(Word number, Word a = 0, Word b = 0, Word c = 0, Word d = 0) {
#ifdef __x86_64__
  asm volatile("mov %4, %%r10; syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(d)
               : "rcx", "r10", "r11", "memory");
#else
  asm volatile("mov x8, %0; mov x0, %1; mov x1, %2; mov x2, %3; mov x3, %4; svc 0; mov %0, x0"
               : "+r"(number)
               : "r"(a), "r"(b), "r"(c), "r"(d)
               : "x0", "x1", "x2", "x3", "x8", "memory");
#endif
  return number;
}

Word call(Word number, auto... arguments) {
  return enter_kernel(number, (Word)arguments...);  // NOLINT(*-casting, *-cstyle-cast): numbers and pointers
}

void print(const char* text) {
  Word size = 0;
  while (text[size] != '\0') ++size;
  call(SYS_write, 1, text, size);
}

[[noreturn]] void leave(int status, const char* words, const char* subject = "") {
  print(words);
  print(subject);
  print("\n");
  call(SYS_exit_group, status);
  __builtin_unreachable();
}

Word number_in(const char* digits, Word base) {
  Word number = 0;
  for (; *digits >= '0' && *digits <= '9'; ++digits) number = (number * base) + (*digits - '0');
  return number;
}

[[noreturn]] void become(char** argv, char** env) {
  call(SYS_execve, argv[0], argv, env);
  leave(127, "cannot run ", argv[0]);
}

// The server ignores it, so a later unpack does no harm.
constexpr int unpacked_signal = SIGURG;

void await(Word seconds) {
  const std::uint64_t awaited = (1U << (unpacked_signal - 1)) | (1U << (SIGTERM - 1));
  const timespec io_timeout{seconds, 0};
  call(SYS_rt_sigprocmask, SIG_BLOCK, &awaited, 0, sizeof awaited);
  if (call(SYS_rt_sigtimedwait, &awaited, 0, &io_timeout, sizeof awaited) != unpacked_signal)
    leave(1, "the server was never sent");
  call(SYS_rt_sigprocmask, SIG_UNBLOCK, &awaited, 0, sizeof awaited);
}

void move_bytes(Word number, Word fd, char* bytes, Word size, const char* path) {
  for (Word moved = 0; size > 0; bytes += moved, size -= moved) {
    moved = call(number, fd, bytes, size);
    if (moved <= 0) leave(1, number == SYS_read ? "the archive ends within " : "cannot write ", path);
  }
}

constexpr Word block = 512;

void unpack_file(const char* path, Word size) {
  static char bytes[128 * block];
  constexpr Word maximum = sizeof bytes;
  call(SYS_unlinkat, AT_FDCWD, path, 0);
  const auto file = call(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (file < 0) leave(1, "cannot make ", path);
  for (; size > 0; size -= maximum) {
    const auto piece = size < maximum ? size : maximum;
    move_bytes(SYS_read, 0, bytes, (piece + block - 1) / block * block, path);
    move_bytes(SYS_write, file, bytes, piece, path);
  }
  call(SYS_close, file);
}

// A folder's name ends with a slash, so it is made as its own parent.
void make_parents(char* path) {
  for (char* at = path; *at != '\0'; ++at) {
    if (*at != '/') continue;
    *at = '\0';
    call(SYS_mkdirat, AT_FDCWD, path, 0755);
    *at = '/';
  }
}

[[noreturn]] void unpack() {
  constexpr Word mode_at = 100, size_at = 124, type_at = 156;
  static char header[block];
  call(SYS_umask, 022);
  call(SYS_chdir, "/");
  while (move_bytes(SYS_read, 0, header, block, "a header"), header[0] != '\0') {
    make_parents(header);
    if (header[type_at] == '0') unpack_file(header, number_in(header + size_at, 8));
    if (call(SYS_fchmodat, AT_FDCWD, header, number_in(header + mode_at, 8)) < 0)
      leave(1, "cannot make ", header);
  }
  call(SYS_kill, 1, unpacked_signal);
  leave(0, "unpacked");
}

}  // namespace

/// The kernel leaves argc, the arguments, a null and the variables on the stack.
extern "C" [[noreturn, gnu::used]] void load(Word* stack) {
  char** const argv = reinterpret_cast<char**>(stack + 1);
  char** const env = argv + *stack + 1;
  if (*stack == 2 && argv[1][0] == 'u') unpack();
  if (*stack > 2 && argv[1][0] == 'r') become(argv + 2, env);
  if (*stack != 4) leave(2, "only sandboxctl runs this program");
  await(number_in(argv[2], 10));
  become(argv + 3, env);
}

#ifdef __x86_64__
asm(".text; .globl _start; _start: mov %rsp, %rdi; call load");
#else
asm(".text; .globl _start; _start: mov x0, sp; bl load");
#endif
// NOLINTEND(*-avoid-c-arrays, *-no-assembler)
