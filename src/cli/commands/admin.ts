import { defineCommand } from '../define.js';

export const admin = defineCommand('admin', 'serve the console, the HTTP API and Bull Board', [
  '$0 admin --settings .env',
  'NOTIFY_ADMIN_PORT=8080 $0 admin',
]).action(async () => {
  const [{ runService }, { startAdmin }] = await Promise.all([
    import('../service.js'),
    import('../../admin/server.js'),
  ]);
  await runService(admin, { name: 'admin', start: startAdmin });
});
