export default {
  roots: ['<rootDir>/test'],
  // .ci/real runs these, once it has installed their servers.
  testPathIgnorePatterns: ['<rootDir>/test/real/'],
  globalSetup: '<rootDir>/test/support/compile.js',
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: {
    '\\.[jt]s$': [
      '@swc/jest',
      {
        jsc: {
          parser: { syntax: 'typescript' },
          target: 'es2023',
          experimental: { keepImportAttributes: true },
        },
      },
    ],
  },
  // Fastify loads these two ESM-only packages with require(), which jest cannot do before Node 24.
  transformIgnorePatterns: ['/node_modules/(?!(cookie|content-disposition)/)'],
  testTimeout: 60_000,
  // The tests mostly wait on servers, so more of them can run at once than there are cores.
  maxWorkers: 3,
};
