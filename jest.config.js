export default {
  roots: ['<rootDir>/test'],
  // .ci/real runs these, once it has installed their servers.
  testPathIgnorePatterns: ['<rootDir>/test/real/'],
  globalSetup: '<rootDir>/test/support/compile.js',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.test\\.ts$': '<rootDir>/test/support/jest/transform.js' },
  testEnvironment: '<rootDir>/test/support/jest/environment.js',
  testTimeout: 60_000,
  // The tests mostly wait on servers, so more of them can run at once than there are cores.
  maxWorkers: 5,
  // A connection that was closed in the last test may keep a timer for up to two seconds.
  workerGracefulExitTimeout: 5000,
};
