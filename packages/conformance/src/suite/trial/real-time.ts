/** What `work` gives, or what `late` does if that takes more than `ms` of real time. */
export async function inTime<T>(ms: number, work: T | Promise<T>, late: () => T): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const overdue = new Promise((resolve) => (timer = setTimeout(resolve, ms))).then(late);
  try {
    return await Promise.race([work, overdue]);
  } finally {
    clearTimeout(timer);
  }
}
