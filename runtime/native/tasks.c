// The thread pool that handlers see. The library's own pool cannot serve, since it takes whole
// loops, and a handler may wait for a task before it schedules the next.
#include "host.h"

#include <stdlib.h>

typedef struct tenon_task_node {
  XLA_FFI_Task *task;
  void *data;
  struct tenon_task_node *next;
} tenon_task_node;

static void *work(void *argument) {
  tenon_tasks *tasks = argument;
  pthread_mutex_lock(&tasks->mutex);
  // A running task may schedule more.
  while (tasks->first || tasks->running || !tasks->is_closed) {
    tenon_task_node *node = tasks->first;
    if (!node) {
      pthread_cond_wait(&tasks->changed, &tasks->mutex);
      continue;
    }
    tasks->first = node->next;
    --tasks->waiting;
    ++tasks->running;
    pthread_mutex_unlock(&tasks->mutex);
    node->task(node->data);
    free(node);
    pthread_mutex_lock(&tasks->mutex);
    --tasks->running;
  }
  pthread_cond_broadcast(&tasks->changed);
  pthread_mutex_unlock(&tasks->mutex);
  return NULL;
}

// Returns false if there is no thread to take the task.
static bool enqueue(tenon_tasks *tasks, int32_t most_threads, tenon_task_node *node) {
  if (!tasks->threads)
    tasks->threads = malloc(most_threads * sizeof *tasks->threads);
  if (tasks->threads && tasks->started < most_threads &&
      tasks->started <= tasks->running + tasks->waiting &&
      pthread_create(&tasks->threads[tasks->started], NULL, work, tasks) == 0)
    ++tasks->started;
  if (!tasks->started)
    return false;
  *(tasks->first ? &tasks->last->next : &tasks->first) = node;
  tasks->last = node;
  ++tasks->waiting;
  pthread_cond_broadcast(&tasks->changed);
  return true;
}

void tenon_schedule(tenon_kernel_run *context, XLA_FFI_Task *task, void *data) {
  tenon_task_node *node = context->threads > 1 ? malloc(sizeof *node) : NULL;
  if (node) {
    *node = (tenon_task_node){task, data, NULL};
    pthread_mutex_lock(&context->tasks.mutex);
    bool is_queued = enqueue(&context->tasks, context->threads, node);
    pthread_mutex_unlock(&context->tasks.mutex);
    if (is_queued)
      return;
    free(node);
  }
  task(data);
}

void tenon_finish_tasks(tenon_tasks *tasks) {
  if (!tasks->threads)
    return;
  pthread_mutex_lock(&tasks->mutex);
  tasks->is_closed = true;
  pthread_cond_broadcast(&tasks->changed);
  while (tasks->first || tasks->running)
    pthread_cond_wait(&tasks->changed, &tasks->mutex);
  pthread_mutex_unlock(&tasks->mutex);
  for (int32_t i = 0; i < tasks->started; ++i)
    pthread_join(tasks->threads[i], NULL);
  free(tasks->threads);
  *tasks = (tenon_tasks){0};
}
