const SIGNALS = ['SIGTERM', 'SIGINT'] as const;

/** The first signal to stop. Later ones are ignored, as npm passes on a Ctrl-C that has already arrived. */
export const stopSignal = new Promise<NodeJS.Signals>((resolve) => {
  for (const signal of SIGNALS) process.on(signal, resolve);
});

/** For a command with nothing to finish: a signal ends it at once, as it would any program. */
export function endOnSignal(): void {
  void stopSignal.then((signal) => process.removeAllListeners(signal).kill(process.pid, signal));
}
