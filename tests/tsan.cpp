// Linked into ThreadSanitizer builds only. The sanitizer knows pthreads, and librdkafka uses C11's threads, which glibc
// builds on the same objects without going through the calls that the sanitizer sees.
#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <cstdint>
#include <functional>
#include <memory>

namespace {

int result_of(int error) {
  return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : error == EBUSY ? thrd_busy : thrd_error;
}

pthread_mutex_t* native(mtx_t* mutex) {
  return reinterpret_cast<pthread_mutex_t*>(mutex);
}

pthread_cond_t* native(cnd_t* condition) {
  return reinterpret_cast<pthread_cond_t*>(condition);
}

void* run(void* task) {
  (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(task)))();
  return nullptr;
}

}  // namespace

extern "C" {

int thrd_create(thrd_t* thread, thrd_start_t start, void* argument) {
  return result_of(pthread_create(thread, nullptr, &run, new std::function<void()>([=] { start(argument); })));
}
int thrd_join(thrd_t thread, int* status) {
  if (status != nullptr) *status = 0;
  return result_of(pthread_join(thread, nullptr));
}
int thrd_detach(thrd_t thread) {
  return result_of(pthread_detach(thread));
}
int mtx_lock(mtx_t* mutex) {
  return result_of(pthread_mutex_lock(native(mutex)));
}
int mtx_unlock(mtx_t* mutex) {
  return result_of(pthread_mutex_unlock(native(mutex)));
}
int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return result_of(pthread_cond_wait(native(condition), native(mutex)));
}
int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* until) {
  return result_of(pthread_cond_timedwait(native(condition), native(mutex), until));
}

// The libraries are not instrumented, so the sanitizer sees only half of their own synchronisation.
const char* __tsan_default_options() {
  return "ignore_noninstrumented_modules=1:detect_deadlocks=0";
}
}
