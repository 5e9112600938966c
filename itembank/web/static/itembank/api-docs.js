// Opens Swagger UI to the keyboard and to screen readers.

// A link inside a call's button cannot be reached. Opening the call still puts its link in the address bar.
const withoutNestedLinks = () => ({ components: { DeepLink: ({ text }) => text } });

const reference = document.getElementById("swagger-ui");
new MutationObserver(() => {
  for (const button of reference.querySelectorAll(".close-modal")) button.ariaLabel = "Close the dialog";
  // Long examples scroll.
  for (const example of reference.querySelectorAll("pre.microlight")) example.tabIndex = 0;
}).observe(reference, { childList: true, subtree: true });
